#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/documents.hpp"
#include "orchestrator/cli/host_output.hpp"
#include "orchestrator/cli/listing.hpp"
#include "platform/error.hpp"

namespace requal::cli {
namespace {

struct PoolArguments {
  std::string pool;
  std::string plan;
  bool erase = false;
  bool no_erase = false;
  bool dry_run = false;
};

ExitStatus print_pools(const Session& session) {
  return print_list(session, {.path = {"pools"},
                              .name = "pools",
                              .heading = {"POOL", "HOSTS", "REQUIRED PLAN", "AFTER A TENANT"},
                              .row =
                                  [](const json::value& pool) {
                                    return Strings{text_member(pool, "name"),
                                                   dump_json(member(pool, "hosts")),
                                                   text_member(pool, "plan"),
                                                   as_bool(member(pool, "erase")) ? "erase drives"
                                                                                  : "do not erase"};
                                  },
                              .if_empty = "No pools yet."});
}

ExitStatus set_pool(const Session& session, const PoolArguments& arguments) {
  if (arguments.erase == arguments.no_erase && (arguments.erase || arguments.plan.empty())) {
    throw InputError("give --plan, or one of --erase and --no-erase");
  }
  json::object body{{"plan", arguments.plan.empty() ? "" : document_reference(arguments.plan)}};
  if (arguments.erase || arguments.no_erase) {
    body["erase"] = arguments.erase;
  }
  const json::value answer = session.api().call("POST", {"pools", arguments.pool, "set"}, body,
                                                dry_run_query(arguments.dry_run));
  const std::string pool = printable(text_member(answer, "name"));
  std::string text = arguments.dry_run ? "Dry run: nothing was changed.\n" : "";
  if (!arguments.plan.empty()) {
    text += fmt::format(
        "A pass of {} now frees a host of {}. Hosts in the pool: {}; available on an earlier pass, "
        "which stands: {}.\n",
        printable(text_member(answer, "plan")), pool, dump_json(member(answer, "hosts")),
        dump_json(member(answer, "available")));
  }
  if (arguments.erase) {
    text += fmt::format("The drives of a host of {} are erased after each tenant.\n", pool);
  } else if (arguments.no_erase) {
    text += fmt::format(
        "A tenant of {} may now get the last one's data. An erasure that is already owed stands.\n",
        pool);
  }
  return session.print(answer, text);
}

}  // namespace

Commands pool_commands() {
  const auto given = std::make_shared<PoolArguments>();
  return {
      {"pool", "What each pool asks of its hosts"},
      {"pool list", "List the pools", {}, print_pools},
      {"pool set",
       "Set a pool's required plan, or whether its drives are erased after a tenant",
       {{"POOL", "The pool's name", &given->pool, true},
        {"--plan", "A built-in or stored plan, or a file", &given->plan},
        {"--erase", "Erase a host's drives after each tenant, which is the default", &given->erase},
        {"--no-erase", "Do not; a tenant may then get the last one's data", &given->no_erase},
        {"--dry-run", "Say what would happen, and change nothing", &given->dry_run}},
       given_to(given, set_pool)},
  };
}

}  // namespace requal::cli
