#include "orchestrator/server/api/testing.hpp"

namespace requal {
namespace {

class StoredDocuments : public ServerTest {
 protected:
  [[nodiscard]] std::string refusal_of(const std::string& kind, const std::string& text,
                                       const std::string& name = "mine") const {
    return refused({kind, "put", name, write("given.yaml", text)});
  }
};

TEST_F(StoredDocuments, NoneNamesAProgramOrAFileAndARefusedOneLeavesTheOldText) {
  const std::string file = write("base.yaml", "extends: lab\n");
  ok({"profile", "put", "mine", file});
  for (const char* list : {"checks", "soak"}) {
    EXPECT_THAT(
        refusal_of("plan", fmt::format("name: x\n{}: [{{check: x, command: [/bin/true]}}]", list)),
        HasSubstr("given.yaml:2: a stored plan cannot name a program"));
  }
  EXPECT_THAT(refusal_of("profile", "extends: " + file), HasSubstr("cannot extend a file"));
  write("bare", "extends: lab\n");
  EXPECT_THAT(refusal_of("profile", "extends: bare"), HasSubstr("unknown profile 'bare'"));
  EXPECT_THAT(refusal_of("profile", "extends: lab\nFabric: {Addresses: rails.csv}"),
              HasSubstr("given.yaml:2: a stored profile cannot name a file"));
  EXPECT_THAT(refusal_of("profile", "extends: mine"), HasSubstr("extend each other"));
  for (const char* name : {"hgx", "LAB", "a.yaml", "a b"}) {
    EXPECT_THAT(refusal_of("profile", "extends: lab", name),
                testing::AnyOf(HasSubstr("is built in"), HasSubstr("up to 64 letters")));
  }
  EXPECT_THAT(ok({"profile", "show", "mine"}).text("text"), HasSubstr("Merged from mine, lab"));
  EXPECT_THAT(ok({"plan", "list"}).dump(), Not(HasSubstr("mine")));
}

TEST_F(StoredDocuments, OneThatAHostsFileExtendsIsNotDeleted) {
  ok({"profile", "put", "base", write("base.yaml", "extends: lab\n")});
  ok({"host", "add", "h", "--profile", write("own.yaml", "extends: base\n")});
  EXPECT_THAT(refused({"profile", "delete", "base"}), HasSubstr("own.yaml extends base"));
}

TEST_F(StoredDocuments, EachMistakeHasItsOwnLineWithTheFilesName) {
  EXPECT_THAT(refusal_of("plan", "checks:\n  - inventroy\n  - host-cup\n"),
              testing::ContainsRegex("given.yaml:2: [^\n]*\n[^\n]*given.yaml:3: "));
}

TEST_F(StoredDocuments, OnlyAnAdminStoresAndNoTokenReadsAFileOfTheServer) {
  serve("");
  const std::string technician = token_for({.name = "ada", .role = "operator"});
  const std::string boss = token_for({.name = "bo", .role = "admin"});
  const std::string body = R"({"text": "checks: [inventory]"})";
  EXPECT_EQ(send(technician, "PUT", "/v1/plans/short", body).status, 403);
  EXPECT_EQ(send(boss, "PUT", "/v1/plans/short", body).status, 200);
  EXPECT_EQ(send(technician, "DELETE", "/v1/plans/short").status, 403);
  EXPECT_THAT(send(technician, "GET", "/v1/plans/short").body, HasSubstr("[inventory]"));
  EXPECT_THAT(get("/v1/audit"), AllOf(HasSubstr("plan stored"), HasSubstr(R"("actor":"bo")")));

  const std::string file = write("private.yaml", "checks: [storage-smart]");
  for (const char* base : {"/v1/plans/", "/v1/profiles/"}) {
    EXPECT_THAT(send(boss, "GET", base + replace_all(file, "/", "%2F")).body,
                HasSubstr("a token cannot name a file"));
  }
}

}  // namespace
}  // namespace requal
