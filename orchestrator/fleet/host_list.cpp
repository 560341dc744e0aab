#include "orchestrator/fleet/host_list.hpp"

#include <algorithm>
#include <charconv>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "platform/error.hpp"

namespace requal {
namespace {

constexpr size_t kMostNames = 200'000;
constexpr size_t kLongestName = 253;

class Expansion {
 public:
  explicit Expansion(const std::string& list) : list_(list) {}

  Strings names() {
    for (size_t at = 0; at < list_.size();) {
      const size_t end = std::min(list_.find_first_of("[],\r\n", at), list_.size());
      append({list_.substr(at, end - at)});
      at = end + 1;
      if (end == list_.size() || (list_[end] != '[' && list_[end] != ']')) {
        end_item();
        continue;
      }
      const size_t close = list_.find(']', at);
      if (list_[end] == ']' || close == std::string::npos) {
        fail("its brackets do not pair up");
      }
      append(numbers_in(list_.substr(at, close - at)));
      at = close + 1;
    }
    end_item();
    return names_;
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(fmt::format("the host list '{}': {}", printable(list_, 80), cause));
  }

  void expect_room(size_t more) const {
    if (more > kMostNames - count_) {
      fail(fmt::format("it has over {} names", kMostNames));
    }
  }

  [[nodiscard]] uint32_t number(std::string_view text) const {
    uint32_t value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || end != text.end() || text.size() > kLongestName) {
      fail(fmt::format("'{}' is no number", printable(text, 40)));
    }
    return value;
  }

  [[nodiscard]] Strings numbers_in(const std::string& ranges) const {
    Strings numbers;
    for (const std::string_view range : split(ranges, ",")) {
      const size_t dash = range.find('-');
      const std::string_view first = trim(range.substr(0, dash));
      const size_t from = number(first);
      const size_t to = dash == std::string::npos ? from : number(trim(range.substr(dash + 1)));
      if (to < from) {
        fail(fmt::format("{} runs backwards", range));
      }
      expect_room(numbers.size() + to - from + 1);
      for (size_t value = from; value <= to; ++value) {
        numbers.push_back(fmt::format("{:0{}}", value, first.size()));
      }
    }
    if (numbers.empty()) {
      fail("a pair of its brackets is empty");
    }
    return numbers;
  }

  void append(const Strings& endings) {
    if (endings == Strings{""}) {
      return;
    }
    expect_room(item_.size() * endings.size());
    if (item_.back().size() + endings.back().size() > kLongestName) {
      fail(fmt::format("a name has over {} bytes", kLongestName));
    }
    Strings longer;
    for (const std::string& start : item_) {
      for (const std::string& ending : endings) {
        longer.push_back(start + ending);
      }
    }
    item_ = std::move(longer);
  }

  void end_item() {
    for (const std::string& text : std::exchange(item_, {""})) {
      if (const std::string_view name = trim(text); !name.empty()) {
        ++count_;
        if (seen_.insert(lower(name)).second) {
          names_.emplace_back(name);
        }
      }
    }
  }

  const std::string& list_;
  Strings item_{""};
  Strings names_;
  std::set<std::string> seen_;
  size_t count_ = 0;
};

// Names that count up become one range, so that a long list stays short.
std::string compress_host_list(const Strings& names) {
  constexpr size_t kMostDigits = 9;
  Strings items;
  for (size_t first = 0, past = 0; first < names.size(); first = past) {
    const size_t digits_at = names[first].find_last_not_of("0123456789") + 1;
    const std::string stem = names[first].substr(0, digits_at);
    const std::string digits = names[first].substr(digits_at);
    past = first + 1;
    while (!digits.empty() && digits.size() <= kMostDigits && past < names.size() &&
           names[past] ==
               fmt::format("{}{:0{}}", stem, std::stoul(digits) + past - first, digits.size())) {
      ++past;
    }
    items.push_back(past == first + 1 ? names[first]
                                      : fmt::format("{}[{}-{}]", stem, digits,
                                                    names[past - 1].substr(digits_at)));
  }
  return join(items, ",");
}

}  // namespace

Strings expand_host_list(const std::string& list) { return Expansion(list).names(); }

std::string replace_in_host_list(const std::string& list, const std::string& name,
                                 const std::string& new_name) {
  Strings names = expand_host_list(list);
  const auto found =
      std::ranges::find(names, lower(name), [](const std::string& each) { return lower(each); });
  if (found == names.end()) {
    return list;
  }
  *found = new_name;
  std::erase(names, "");
  return compress_host_list(names);
}

}  // namespace requal
