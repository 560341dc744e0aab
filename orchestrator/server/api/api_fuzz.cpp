// libFuzzer's way in to each route of the API; see scripts/fuzz. An input is "METHOD TARGET", maybe
// a tab and the text of its headers, a line end and a body. The server has no workers here, so
// nothing that it decides is carried out.
#include <iostream>

#include "orchestrator/server/api/gate.hpp"
#include "orchestrator/store/location.hpp"
#include "platform/locations.hpp"

namespace requal::api {
namespace {

constexpr const char* kKeptRun = "20261226-125951-03cd16";

// What the kept database has under the name of a member or of a piece of a path.
std::string known_word(const std::string& name) {
  static const std::map<std::string, std::string> kWords{
      {"host", "lab-1"},   {"cluster", "default"}, {"node", "worker-1"},   {"id", "1"},
      {"pool", "lab"},     {"role", "viewer"},     {"name", "LAB2-NVME1"}, {"serial", "PSU-0042"},
      {"fault", "xid-79"}, {"plan", "quick"},      {"limit", "5"},         {"kind", "drive"}};
  return kWords.contains(name) ? kWords.at(name) : "";
}

json::value example_of(const json::value& schema, const std::string& name) {
  if (const json::value* choices = find_member(schema, "anyOf")) {
    return example_of(choices->at(0), name);
  }
  if (const json::value* words = find_member(schema, "enum")) {
    return words->at(0);
  }
  if (const json::value* items = find_member(schema, "items")) {
    return json::array(1, example_of(*items, name));
  }
  const std::string type = text_member(schema, "type");
  if (type == "string") {
    return to_json(known_word(name));
  }
  if (type == "boolean") {
    return false;
  }
  if (type == "integer" || type == "number") {
    return 1;
  }
  json::object example;
  if (const json::value* properties = find_member(schema, "properties")) {
    for (const auto& [key, inner] : as_object(*properties)) {
      example[key] = example_of(inner, key);
    }
  }
  return example;
}

void write_seeds(const fs::path& folder) {
  for (const Route& route : all_routes()) {
    std::string line = route.method + " ";
    for (const std::string& piece : split(route.path, "/")) {
      const bool is_run = piece == "{id}" && route.path.starts_with("/v1/runs");
      line += "/";
      line += is_run                   ? kKeptRun
              : piece.starts_with('{') ? known_word(piece.substr(1, piece.size() - 2))
                                       : piece;
    }
    Strings query;
    for (const std::string& name : route.query) {
      query.push_back(name + "=" + known_word(name));
    }
    const std::string body = dump_json(example_of(route.request.value_or(json::object()), ""));
    for (const std::string& seed :
         {line, fmt::format("{}?{}\t1\n{}", line, join(query, "&"), body)}) {
      write_file(folder / content_id(seed), seed);
    }
  }
}

// A server on the kept database, with a token for each role that no admin has.
class Stage {
 public:
  Stage() {
    const fs::path formats = REQUAL_SOURCE_DIR "/formats";
    sql::open_database(original_.path())->run_script(read_file(formats / "database-4.sql", kMiB));
    fs::create_directories(original_.path() / "runs");
    fs::copy(formats / "run-1/failed", original_.path() / "runs" / kKeptRun,
             fs::copy_options::recursive);
    Store store(original_.path(), "fuzz");
    Transaction transaction = store.write();
    transaction.add_token(sha256_hex("agent"), {.name = "a", .role = "agent", .host = "lab-1"});
    transaction.add_token(sha256_hex("detector"), {.name = "d", .role = "detector"});
    transaction.commit();
  }

  HttpResponse answer(HttpRequest request) {
    if (!server_) {
      server_ = std::make_unique<Server>(original_.path(), catalog_);
    }
    HttpResponse response;
    for (const std::string secret : {"admin", "agent", "detector"}) {
      request.headers["authorization"] = "Bearer " + secret;
      response = server_->gate.answer(request);
      if (response.status != 403) {
        break;
      }
    }
    // So that each input fails alone. What a write left behind must still be read at a start.
    if (request.method != "GET" && response.is_success()) {
      const server::Core restarted(server_->core.site(), catalog_);
      server_.reset();
    }
    return response;
  }

 private:
  struct Server {
    Server(const fs::path& original, const health::FaultCatalog& catalog)
        : core(site_copied_from(original), catalog) {}

    [[nodiscard]] Site site_copied_from(const fs::path& original) const {
      fs::copy(original, folder.path(), fs::copy_options::recursive);
      return {.state_dir = folder.path(), .programs_dir = REQUAL_BIN_DIR, .actor = "fuzz"};
    }

    TempDir folder;
    server::Settings settings{.requests_a_second = 1'000'000};
    server::Core core;
    Gate gate{core, settings, "admin"};
  };

  TempDir original_;
  health::FaultCatalog catalog_;
  std::unique_ptr<Server> server_;
};

}  // namespace
}  // namespace requal::api

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  if (const std::string folder = requal::environment("REQUAL_FUZZ_SEEDS"); !folder.empty()) {
    requal::api::write_seeds(folder);
  }
  return 0;
}

// Bad input is the caller's fault, and never the server's.
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  using namespace requal;
  static api::Stage stage;
  const std::string input(bytes, size);
  const std::string line = input.substr(0, input.find('\n'));
  const size_t space = line.find(' ');
  if (space == std::string::npos) {
    return -1;
  }
  const size_t tab = line.find('\t', space);
  HttpRequest request{.method = line.substr(0, space),
                      .target = line.substr(0, tab).substr(space + 1),
                      .body = input.substr(line.size())};
  if (tab != std::string::npos) {
    request.headers["idempotency-key"] = request.headers["last-event-id"] = line.substr(tab + 1);
  }
  const HttpResponse response = stage.answer(request);
  if (response.status >= 500) {
    std::cerr << response.body;
    std::abort();
  }
  if (const auto type = response.headers.find("content-type");
      type != response.headers.end() && type->second.ends_with("json")) {
    parse_json(response.body);
  }
  return 0;
}
