#include "orchestrator/cli/host_output.hpp"

#include <fmt/format.h>

#include "orchestrator/cli/progress.hpp"

namespace requal::cli {

void recover_if_abandoned(const Session& session, const std::string& host) {
  constexpr Seconds kLimit{900};
  if (as_bool(member(session.api().call("GET", {"hosts", host}), "has_abandoned_run"))) {
    Progress().stage("Recovering the unfinished run of " + host);
    session.api().waiting_up_to(kLimit).call("POST", {"hosts", host, "recover"});
  }
}

ExitStatus print_host(const Session& session, const json::value& host, bool dry_run,
                      const std::string& closing) {
  Strings words = from_json<Strings>(member(host, "notes"));
  words.insert(words.begin(), fmt::format("{} {} {}", text_member(host, "name"),
                                          dry_run ? "would be" : "is", text_member(host, "state")));
  return session.print(host, printable(join(words, "; ")) + ".\n" +
                                 (closing.empty() ? "" : printable(closing) + "\n"));
}

}  // namespace requal::cli
