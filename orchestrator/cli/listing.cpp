#include "orchestrator/cli/listing.hpp"

#include <algorithm>
#include <iostream>

#include <fmt/format.h>
#include <unistd.h>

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

void write_list_document(const std::string& name, const Strings& items, const std::string& ending) {
  std::string text = fmt::format("{{\n  \"{}\": [", name);
  for (const std::string& item : items) {
    text.append(&item == items.data() ? "" : ",").append(item);
    if (text.size() >= kListingChunkBytes) {
      write_all(STDOUT_FILENO, text, "standard output");
      text.clear();
    }
  }
  write_all(STDOUT_FILENO, text + (items.empty() ? "]" : "\n  ]") + ending + "\n}\n",
            "standard output");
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
    write_list_document(listing.name, items,
                        listing.most ? fmt::format(",\n  \"more\": {}", has_more) : "");
  } else {
    session.print({}, rows.size() == 1 ? listing.if_empty + "\n" : format_table(rows));
  }
  if (has_more) {
    std::cerr << fmt::format("There are more than these {}; give a higher --limit to see them.\n",
                             listing.most.value_or(0));
  }
  return ExitStatus::done;
}

}  // namespace requal::cli
