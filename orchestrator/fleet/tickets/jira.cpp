// Jira Cloud, by version 3 of its REST API, and Data Center, by version 2.
#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/fleet/tickets/tracker.hpp"
#include "platform/digest.hpp"
#include "platform/error.hpp"
#include "platform/secret.hpp"

namespace requal::tickets {
namespace {

using Kind = Trouble::Kind;

constexpr size_t kMostSummaryBytes = 250;  // Jira takes 255 characters
constexpr std::string_view kLabelPrefix = "requal-";
constexpr std::array kResolutions{Resolution::replaced, Resolution::reseated, Resolution::sound};

// Null where any step of the path is absent.
json::value value_at(const json::value& root, std::string_view pointer) {
  boost::system::error_code absent;
  const json::value* found = root.find_pointer(pointer, absent);
  return found != nullptr ? *found : json::value();
}

std::string text_at(const json::value& root, std::string_view pointer) {
  const json::value found = value_at(root, pointer);
  return found.is_string() ? as_text(found) : "";
}

json::array list_at(const json::value& root, std::string_view pointer) {
  const json::value found = value_at(root, pointer);
  return found.is_array() ? found.get_array() : json::array();
}

// It goes into paths and queries.
std::string id_in(const json::value& object) {
  std::string id = text_at(object, "/id");
  if (id.empty() || id.size() > 19 || id.find_first_not_of("0123456789") != std::string::npos) {
    throw JsonError("it lacks a number as `id`");
  }
  return id;
}

// Workflows name their statuses freely, but each is in one of three categories.
Stage stage_of(const json::value& status) {
  const std::string category = text_at(status, "/statusCategory/key");
  return category == "done"            ? Stage::done
         : category == "indeterminate" ? Stage::working
                                       : Stage::waiting;
}

std::string errors_in(const std::string& body) {
  Strings errors;
  try {
    const json::value answer = parse_json(body);
    errors = from_json<Strings>(list_at(answer, "/errorMessages"));
    if (const json::value fields = value_at(answer, "/errors"); fields.is_object()) {
      for (const auto& field : fields.get_object()) {
        errors.push_back(std::string(field.key()) + ": " + as_text(field.value()));
      }
    }
  } catch (const JsonError&) {
    // Ignored: a proxy's page says no more than its status.
  }
  return join(errors, "; ");
}

// Jira takes one whose token has expired for a stranger, who finds nothing, with status 200. Cloud
// says so in one header, and Data Center in another.
void expect_a_known_caller(HttpResponse& response) {
  const std::string& login = response.headers["x-seraph-loginreason"];
  if (contains(login, "FAILED") || contains(login, "DENIED")) {
    throw Trouble(Kind::shut_out, "it does not take the token: " + printable(login, 80));
  }
  if (response.headers["x-ausername"] == "anonymous" && response.status < 429) {
    throw Trouble(Kind::shut_out, "it does not take the token, and answers as to a stranger");
  }
}

Trouble trouble_at(const std::string& path, HttpResponse& response) {
  Trouble trouble = trouble_in(response, errors_in(response.body));
  if (response.status == 404 && path.starts_with("/issue/") && path != "/issue/bulkfetch") {
    return {Kind::gone, trouble.what()};
  }
  // Someone else is writing to this one issue, which soon passes.
  if (response.status == 409 || contains(response.headers["ratelimit-reason"], "per-issue")) {
    return {Kind::unanswered, trouble.what(), trouble.wait()};
  }
  return trouble;
}

// Wiki markup has no escape inside {noformat}, so what would end it or mention someone is spaced.
std::string wiki_block(const std::string& text) {
  std::string block = "{noformat}\n";
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string ahead = lower(std::string_view(text).substr(at, 9));
    block += text[at];
    block += ahead == "{noformat" || ahead.starts_with("[~") ? " " : "";
  }
  return block + "\n{noformat}";
}

// "requal-replaced", or with a part "requal-replaced-S64"; unknown for any other label.
std::pair<Resolution, std::string> meaning_of(const std::string& label) {
  for (const Resolution resolution : kResolutions) {
    const std::string word = std::string(kLabelPrefix) + name_of(resolution);
    if (lower(label) == word || lower(label).starts_with(word + "-")) {
      return {resolution, label.substr(std::min(label.size(), word.size() + 1))};
    }
  }
  return {Resolution::unknown, ""};
}

json::object read_fields(const ConfigNode& node) {
  json::object fields;
  if (const ConfigNode* given = node.find("fields")) {
    try {
      fields = as_object(parse_json(given->text()));
    } catch (const JsonError& error) {
      given->fail(std::string("'fields' is one JSON object, in quotes: ") + error.what());
    }
  }
  const std::string type = node.text_at("issue_type");
  fields["project"] = json::object{{"key", upper(node.at("project").text())}};
  fields["issuetype"] = json::object{{"name", type.empty() ? "Task" : type}};
  return fields;
}

class Jira final : public Tracker {
 public:
  Jira(const ConfigNode& node, const fs::path& folder)
      : to_(read_destination(node, folder)),
        client_(to_.url, to_.trust),
        is_cloud_(lower(node.at("edition").text()) == "cloud"),
        user_(is_cloud_ ? node.at("user").text() : node.text_at("user")),
        token_file_(folder / node.at("token_file").text()),
        fields_(read_fields(node)),
        labels_(node.texts_at("labels")),
        close_transition_(lower(node.text_at("close_transition"))),
        reopen_transition_(lower(node.text_at("reopen_transition"))),
        traits_{node.text_at("url").substr(0, node.text_at("url").find_last_not_of('/') + 1),
                read_time(node, "timeout", Traits().timeout, Seconds(1)),
                read_time(node, "search_lag", Seconds(600), Seconds(1)),
                read_time(node, "poll", Seconds(60), Seconds(1))} {
    try {
      read_secret(token_file_);
    } catch (const InputError& error) {
      node.at("token_file").fail(error.what());
    }
    for (const ConfigNode& entry : node.entries_at("priorities")) {
      priorities_[entry.key()] = entry.text();
    }
    for (const ConfigNode& entry : node.entries_at("resolutions")) {
      resolutions_[entry.key()] = split(lower(join(entry.texts(), "\n")), "\n");
    }
  }

  [[nodiscard]] const Traits& traits() const override { return traits_; }

  // By its label alone, since an issue may be moved. A clone has the label too, and is younger.
  std::optional<Issue> find(const std::string& key, const std::stop_token& stop) override {
    const json::value found =
        fetch(is_cloud_ ? "/search/jql" : "/search",
              json::object{{"jql", fmt::format(R"(labels = "{}" ORDER BY created ASC)", key)},
                           {"fields", json::array{"status"}},
                           {"maxResults", 10}},
              stop);
    for (const json::value& each : as_array(member(found, "issues"))) {
      try {
        return issue_in(fields_of({id_in(each)}, stop));
      } catch (const Trouble& trouble) {
        if (trouble.kind() != Kind::gone) {  // the index outlives a deleted issue
          throw;
        }
      }
    }
    return std::nullopt;
  }

  Issue open(const TrackerUpdate& update, const Deadline& deadline,
             const std::stop_token& stop) override {
    Strings labels = labels_;
    labels.insert(labels.end(), {"requal", update.key});
    json::object fields = fields_;
    for (const auto& field : heading_of(update)) {
      fields[field.key()] = field.value();
    }
    fields["description"] = text_of(update.lines);
    fields["labels"] = to_json(labels);
    return issue_in(change("POST", "/issue", json::object{{"fields", fields}}, deadline, stop));
  }

  // Each step is left out where it is seen to be done. A closed issue may take no edit or comment.
  void update(const Issue& issue, const TrackerUpdate& update,
              const std::stop_token& stop) override {
    const json::value now = fields_of(issue, stop);
    const bool is_done = stage_of(value_at(now, "/fields/status")) == Stage::done;
    const bool needs_new_work =
        update.kind == LetterKind::reopened || update.kind == LetterKind::escalated;
    if (needs_new_work) {
      if (is_done) {
        move(issue, update, stop);
      }
      drop_resolution_labels(issue, now, stop);
    }
    comment(issue, update, is_done && !needs_new_work, stop);
    if (update.kind == LetterKind::escalated) {
      change_heading(issue, update, stop);
    }
    if (update.told.state == TicketState::closed && update.kind != LetterKind::restored &&
        update.kind != LetterKind::overdue && !is_done) {
      move(issue, update, stop);
    }
  }

  std::map<std::string, Stage> glance(const Strings& ids, const std::stop_token& stop) override {
    json::object query{{"fields", json::array{"status"}}};
    if (is_cloud_) {
      query["issueIdsOrKeys"] = to_json(ids);
    } else {
      query["jql"] = fmt::format("id in ({})", join(ids));
      query["maxResults"] = kMostAtAGlance;
      query["validateQuery"] = false;  // or one deleted issue fails it all
    }
    const json::value found = fetch(is_cloud_ ? "/issue/bulkfetch" : "/search", query, stop);
    std::map<std::string, Stage> stages;
    for (const json::value& each : list_at(found, "/issues")) {
      stages[id_in(each)] = stage_of(value_at(each, "/fields/status"));
    }
    return stages;
  }

  // A label outweighs the resolution, which many workflows set by themselves.
  IssueState read(const Issue& issue, const std::stop_token& stop) override {
    const json::value now = fields_of(issue, stop);
    IssueState state{stage_of(value_at(now, "/fields/status"))};
    const auto labels = from_json<Strings>(list_at(now, "/fields/labels"));
    for (const Resolution resolution : kResolutions) {
      for (const std::string& label : labels) {
        if (const auto [meant, part] = meaning_of(label); meant == resolution) {
          state.resolution = resolution;
          state.parts.insert(state.parts.end(), part.empty() ? 0 : 1, part);
        }
      }
      if (state.resolution != Resolution::unknown) {
        return state;
      }
    }
    for (const Resolution resolution : kResolutions) {
      if (is_one_of(lower(text_at(now, "/fields/resolution/name")),
                    resolutions_[name_of(resolution)])) {
        state.resolution = resolution;
      }
    }
    return state;
  }

 private:
  // With a null body, a GET.
  json::value fetch(const std::string& path, const json::value& body, const std::stop_token& stop) {
    return call(client_, body.is_null() ? "GET" : "POST", path, body, Deadline(traits_.timeout),
                stop);
  }

  // On a new connection, since a client sends again where a kept one fails.
  json::value change(const std::string& method, const std::string& path, const json::value& body,
                     const Deadline& deadline, const std::stop_token& stop) const {
    HttpClient once(to_.url, to_.trust);
    return call(once, method, path, body, deadline, stop);
  }

  json::value call(HttpClient& client, const std::string& method, const std::string& path,
                   const json::value& body, const Deadline& deadline,
                   const std::stop_token& stop) const {
    const std::string token = read_secret(token_file_);
    const HttpRequest request{
        method,
        fmt::format("{}/rest/api/{}{}", to_.url.path, is_cloud_ ? 3 : 2, path),
        {{"accept", "application/json"},
         {"content-type", "application/json"},
         {"user-agent", "requal"},
         {"authorization",
          user_.empty() ? "Bearer " + token : "Basic " + to_base64(user_ + ":" + token)}},
        body.is_null() ? "" : dump_json(body)};
    for (;;) {
      if (deadline.passed()) {
        throw Trouble(Kind::limited, "the time for the request ran out before it was sent");
      }
      HttpResponse response = client.send(request, deadline, stop);
      expect_a_known_caller(response);
      if (response.is_success()) {
        return response.body.empty() ? json::value() : parse_json(response.body);
      }
      const Trouble trouble = trouble_at(path, response);
      // A short wait is kept here, or under a tight limit no try would get past its first request.
      if (trouble.kind() != Kind::limited || trouble.wait() <= Seconds(0) ||
          2 * trouble.wait() > deadline.left() || !sleep_for(trouble.wait(), stop)) {
        throw Trouble(trouble);
      }
    }
  }

  json::value fields_of(const Issue& issue, const std::stop_token& stop) {
    return fetch("/issue/" + issue.id + "?fields=status,resolution,labels", nullptr, stop);
  }

  [[nodiscard]] Issue issue_in(const json::value& answer) const {
    const std::string name = printable(text_at(answer, "/key"), 100);
    return {id_in(answer), name, traits_.address + "/browse/" + name};
  }

  [[nodiscard]] json::object heading_of(const TrackerUpdate& update) const {
    json::object fields{{"summary", printable(update.title, kMostSummaryBytes)}};
    if (const auto named = priorities_.find(name_of(update.told.impact));
        named != priorities_.end()) {
      fields["priority"] = json::object{{"name", named->second}};
    }
    return fields;
  }

  // One block of plain text: in the Atlassian Document Format, or in wiki markup.
  [[nodiscard]] json::value text_of(const Strings& lines) const {
    const std::string text = join(lines, "\n");
    if (!is_cloud_) {
      return json::string(wiki_block(text));
    }
    json::value document = parse_json(R"({"type": "doc", "version": 1,
        "content": [{"type": "codeBlock", "content": [{"type": "text", "text": ""}]}]})");
    document.at_pointer("/content/0/content/0/text") = text;
    return document;
  }

  void comment(const Issue& issue, const TrackerUpdate& update, bool may_be_refused,
               const std::stop_token& stop) {
    const std::string path = "/issue/" + issue.id + "/comment";
    const json::value newest = fetch(path + "?orderBy=-created&maxResults=100", nullptr, stop);
    if (contains(dump_json(member(newest, "comments")), update.id)) {
      return;
    }
    Strings lines = update.lines;
    lines.insert(lines.end(), {"", update.id});
    try {
      change("POST", path, json::object{{"body", text_of(lines)}}, Deadline(traits_.timeout), stop);
    } catch (const Trouble& trouble) {
      if (!may_be_refused || trouble.kind() != Kind::refused) {
        throw;
      }
    }
  }

  // A refusal is borne, since the comment has said it, and each new try would undo a closing.
  void change_heading(const Issue& issue, const TrackerUpdate& update,
                      const std::stop_token& stop) const {
    try {
      change("PUT", "/issue/" + issue.id, json::object{{"fields", heading_of(update)}},
             Deadline(traits_.timeout), stop);
    } catch (const Trouble& trouble) {
      if (trouble.kind() != Kind::refused) {
        throw;
      }
    }
  }

  // Or the next closing would be read as saying the same.
  void drop_resolution_labels(const Issue& issue, const json::value& now,
                              const std::stop_token& stop) const {
    json::array removals;
    for (const std::string& label : from_json<Strings>(list_at(now, "/fields/labels"))) {
      if (meaning_of(label).first != Resolution::unknown) {
        removals.push_back(json::object{{"remove", label}});
      }
    }
    if (!removals.empty()) {
      change("PUT", "/issue/" + issue.id,
             json::object{{"update", json::object{{"labels", removals}}}},
             Deadline(traits_.timeout), stop);
    }
  }

  // Higher is better, and 0 will not do.
  [[nodiscard]] int fitness_of(const json::value& transition, bool closes) const {
    const std::string name = lower(text_at(transition, "/name"));
    if (const std::string& wanted = closes ? close_transition_ : reopen_transition_;
        !wanted.empty()) {
      return name == wanted ? 1 : 0;
    }
    const Stage stage = stage_of(value_at(transition, "/to"));
    if (closes != (stage == Stage::done)) {
      return 0;
    }
    const bool is_usual =
        closes ? name == "done" || name.starts_with("resolve") || name.starts_with("close")
               : stage == Stage::waiting;
    return is_usual ? 2 : 1;
  }

  // Empty where the transition's screen has no such field, or needs none.
  std::string resolution_for(const json::value& transition, Resolution resolution) {
    const json::value field = value_at(transition, "/fields/resolution");
    const json::array allowed = list_at(field, "/allowedValues");
    Strings wanted = resolutions_[name_of(resolution)];
    wanted.insert(wanted.end(), {"done", "fixed"});
    for (const std::string& name : wanted) {
      for (const json::value& each : allowed) {
        if (lower(text_at(each, "/name")) == name) {
          return text_at(each, "/name");
        }
      }
    }
    return value_at(field, "/required") == true ? text_at(field, "/allowedValues/0/name") : "";
  }

  void move(const Issue& issue, const TrackerUpdate& update, const std::stop_token& stop) {
    const bool closes = update.told.state == TicketState::closed;
    const std::string path = "/issue/" + issue.id + "/transitions";
    const json::array offered =
        list_at(fetch(path + "?expand=transitions.fields", nullptr, stop), "/transitions");
    const auto* best = std::ranges::max_element(
        offered, {}, [&](const json::value& each) { return fitness_of(each, closes); });
    if (best == offered.end() || fitness_of(*best, closes) == 0) {
      throw Trouble(Kind::refused,
                    fmt::format("{} offers no transition that will {} it; do that there",
                                issue.name, closes ? "close" : "reopen"));
    }
    json::object body{{"transition", json::object{{"id", id_in(*best)}}}};
    if (const std::string name = closes ? resolution_for(*best, update.resolution) : "";
        !name.empty()) {
      body["fields"] = json::object{{"resolution", json::object{{"name", name}}}};
    }
    change("POST", path, body, Deadline(traits_.timeout), stop);
  }

  Destination to_;
  HttpClient client_;
  bool is_cloud_;
  std::string user_;
  fs::path token_file_;
  json::object fields_;
  Strings labels_;
  std::string close_transition_;
  std::string reopen_transition_;
  Traits traits_;
  std::map<std::string, std::string> priorities_;
  std::map<std::string, Strings> resolutions_{
      {"replaced", {"replaced"}},
      {"reseated", {"reseated"}},
      {"sound", {"sound", "no fault found", "cannot reproduce"}},
      {"voided", {"won't do", "won't fix", "declined"}}};
};

}  // namespace

std::shared_ptr<Tracker> make_jira(const ConfigNode& node, const fs::path& folder) {
  node.allow_only({"url", "edition", "user", "token_file", "ca_file", "project", "issue_type",
                   "labels", "fields", "priorities", "resolutions", "close_transition",
                   "reopen_transition", "poll", "search_lag", "timeout"});
  const Strings editions{"cloud", "data-center"};
  if (const ConfigNode& edition = node.at("edition"); !is_one_of(lower(edition.text()), editions)) {
    edition.fail(unknown_word("edition", edition.text(), editions));
  }
  for (const ConfigNode& label : node.items_at("labels")) {
    if (label.text().empty() || contains(label.text(), " ") ||
        printable(label.text(), kMostSummaryBytes) != label.text()) {
      label.fail("a label is one word");
    }
  }
  if (const ConfigNode* priorities = node.find("priorities")) {
    priorities->allow_only(enum_names<Impact>());
  }
  if (const ConfigNode* resolutions = node.find("resolutions")) {
    resolutions->allow_only({"replaced", "reseated", "sound", "voided"});
  }
  return std::make_shared<Jira>(node, folder);
}

}  // namespace requal::tickets
