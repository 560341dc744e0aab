#pragma once
// A route's paged list, as a table or as one JSON document.
#include "orchestrator/cli/session.hpp"

namespace requal::cli {

struct Listing {
  Strings path;
  std::string name;  // of the list, in the route's answer and in the document
  api::Client::Query query;
  Strings heading;
  std::function<Strings(const json::value& item)> row;  // not called for JSON
  std::string if_empty;                                 // a line to print in place of the table
  std::optional<int> most;                              // from --limit
  bool is_reversed = false;
  // May change an item before it is printed in either form.
  std::function<void(json::value& item)> adjust;
  json::object beside;  // other members of the document
  std::string preface;  // before the table
};

// It holds the text to print and one page, and prints nothing unless every page has come. If `most`
// is set, the document has `more`, and a list that was cut short is said to be on standard error.
ExitStatus print_list(const Session& session, const Listing& listing);

// The query of a route that has a dry run.
api::Client::Query dry_run_query(bool is_dry_run);

}  // namespace requal::cli
