#include "orchestrator/cli/listing.hpp"

#include <algorithm>
#include <iostream>

#include <fmt/format.h>

#include "platform/error.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

constexpr size_t kListingChunkBytes = 64 * kKiB;

// As pretty_json() writes it within the document's list.
std::string as_list_item(const json::value& item) {
  std::string text = pretty_json(item);
  text.pop_back();
  const std::string indented = replace_all("\n" + text, "\n", "\n    ");
  return {indented.begin(), indented.end()};  // with no room to spare
}

// `others` are the members that come before the list.
void write_list_document(json::object others, const std::string& name, const Strings& items) {
  others[name] = json::array();
  std::string text = pretty_json(others);
  text.resize(text.rfind(']'));
  for (const std::string& item : items) {
    text.append(&item == items.data() ? "" : ",").append(item);
    if (text.size() >= kListingChunkBytes) {
      Session::write(text);
      text.clear();
    }
  }
  Session::write(text + (items.empty() ? "" : "\n  ") + "]\n}\n");
}

}  // namespace

ExitStatus print_list(const Session& session, const Listing& listing) {
  if (listing.most.value_or(1) < 1) {
    throw InputError("--limit must be at least 1");
  }
  Strings items;
  std::vector<Strings> rows{listing.heading};
  const auto take = [&](json::value& item) {
    if (listing.adjust) {
      listing.adjust(item);
    }
    if (session.prints_json()) {
      items.push_back(as_list_item(item));
    } else {
      rows.push_back(listing.row(item));
    }
  };
  const bool has_more =
      session.api().for_each(listing.path, listing.name, take, listing.query,
                             listing.most ? static_cast<size_t>(*listing.most) : SIZE_MAX);
  if (listing.is_reversed) {
    std::ranges::reverse(items);
    std::reverse(rows.begin() + 1, rows.end());
  }
  if (session.prints_json()) {
    json::object others = listing.beside;
    if (listing.most) {
      others["more"] = has_more;
    }
    write_list_document(std::move(others), listing.name, items);
  } else {
    Session::write(listing.preface +
                   (rows.size() == 1 ? listing.if_empty + "\n" : format_table(rows)));
  }
  if (has_more) {
    std::cerr << fmt::format("There are more than these {}; give a higher --limit to see them.\n",
                             listing.most.value_or(0));
  }
  return ExitStatus::done;
}

api::Client::Query dry_run_query(bool is_dry_run) {
  return {{"dry_run", is_dry_run ? "true" : ""}};
}

}  // namespace requal::cli
