// What the commands on tokens, repairs and logs do with their output, and with no server.
#include "orchestrator/server/api/testing.hpp"

namespace requal {
namespace {

class Records : public ServerTest {
 protected:
  ProcessResult run_for_text(const Strings& arguments) const {
    return Process(command(arguments)).wait(Deadline(kLimit));
  }
  ProcessResult run_onto_a_full_disk(const Strings& arguments) const {
    Command full = command(arguments);
    full.argv.insert(full.argv.begin(), {"sh", "-c", R"(exec "$@" > /dev/full)", "sh"});
    return Process(full).wait(Deadline(kLimit));
  }
};

TEST_F(Records, ATokenWhoseSecretCannotBeWrittenIsRevoked) {
  for (const std::string name : {"alone", "served"}) {
    if (name == "served") {
      serve("");
    }
    const ProcessResult result = run_onto_a_full_disk({"token", "create", name, "--role", "admin"});
    EXPECT_EQ(result.code, 3);
    EXPECT_THAT(result.err, HasSubstr("the token '" + name + "' is revoked"));
    EXPECT_NE(store().read().token_named(name).value_or(Token()).revoked_ms, 0);
  }
  EXPECT_EQ(run_onto_a_full_disk({"token", "list", "--json"}).code, 3);
}

TEST_F(Records, EveryOpenRepairIsListedAndAListThatIsCutSaysSo) {
  constexpr int kRepairs = 101;
  serve("requests_a_second: 1000");
  for (int number = 0; number < kRepairs; ++number) {
    const std::string node = "vm" + std::to_string(number);
    send(admin, "PUT", "/v1/clusters/default/nodes/" + node + "/placement", "{}");
    send(admin, "POST", "/v1/clusters/default/repairs",
         encode(api::RepairRequest{node, api::Remedy::reboot, node, "slow"}));
  }
  const Answer open = ok({"repair", "list"});
  EXPECT_EQ(open.list("repairs").size(), kRepairs);
  EXPECT_EQ(open.document.at("more"), false);
  EXPECT_EQ(ok({"repair", "list", "--all"}).document.at("more"), true);
  EXPECT_THAT(run_for_text({"repair", "list", "--all"}).err, HasSubstr("more than these 100"));
  EXPECT_EQ(run_for_text({"repair", "list", "--limit", std::to_string(kRepairs)}).err, "");
  EXPECT_THAT(run_for_text({"audit"}).err, HasSubstr("give a higher --limit"));
  EXPECT_THAT(refused({"audit", "--limit", "0"}), HasSubstr("at least 1"));
}

TEST_F(Records, AListIsPrintedAsAnyOtherDocumentIs) {
  const auto expect_usual_form = [&] {
    for (const Strings& arguments : {Strings{"spare", "list", "--json"}, {"audit", "--json"}}) {
      const std::string text = run_for_text(arguments).out;
      EXPECT_EQ(text, pretty_json(parse_json(text)));
    }
  };
  expect_usual_form();
  ok({"spare", "add", "F1", "--kind", "fan", "--note", "a ] and a \""});
  ok({"spare", "add", "F2", "--kind", "fan"});
  expect_usual_form();
}

TEST_F(Records, WhatIsDecidedWithNoServerWaitsForOneAndTheCommandSaysSo) {
  EXPECT_EQ(ok({"node", "place", "vm"}).errors, "");
  const Answer asked = ok({"repair", "request", "vm", "reboot", "--evidence", "slow"});
  EXPECT_THAT(asked.errors, HasSubstr("No server is running"));
  const std::string id = dump_json(asked.document.at("id"));
  EXPECT_THAT(ok({"repair", "approve", id}).errors, HasSubstr("No server is running"));
  serve("");
  EXPECT_THAT(get("/v1/repairs/" + id), HasSubstr(R"("is_approved_by_person":true)"));
  EXPECT_EQ(ok({"repair", "cancel", id}).errors, "");
}

TEST_F(Records, ImportsAndAcceptingTakeTheirRolesAndOpenNoFileOfTheServer) {
  serve("");
  const std::string viewer = token_for({"viewer", "viewer"});
  const std::string technician = token_for({"technician", "operator"});
  const std::string file = write("on-the-server.csv", "serial,kind\nHIDDEN,fan\n");
  const std::string body =
      dump_json(json::object{{"file", file}, {"text", "serial,kind\r\nSENT,fan\r\n"}});
  EXPECT_EQ(send(viewer, "POST", "/v1/sheets/parts", body).status, 403);
  EXPECT_EQ(send(technician, "POST", "/v1/sheets/parts", body).status, 200);
  EXPECT_EQ(
      send(technician, "POST", "/v1/sheets/parts", dump_json(json::object{{"file", file}})).status,
      400);
  EXPECT_THAT(send(viewer, "GET", "/v1/sheets/parts").body,
              AllOf(HasSubstr("SENT"), Not(HasSubstr("HIDDEN"))));
  EXPECT_THAT(get("/v1/parts/SENT/history"), HasSubstr(R"("actor":"technician")"));
  EXPECT_EQ(send(viewer, "GET", "/v1/report?format=html").status, 200);
  EXPECT_EQ(send(viewer, "POST", "/v1/windows/sync").status, 403);
  EXPECT_EQ(send(technician, "POST", "/v1/hosts/h/accept", R"({"reason": "r"})").status, 403);
}

}  // namespace
}  // namespace requal
