#include "orchestrator/fleet/host_fields.hpp"

#include "orchestrator/store/names.hpp"
#include "platform/testing.hpp"

namespace requal {
namespace {

TEST(RemoteUri, NamesAnotherMachineAndNothingElse) {
  for (const char* uri :
       {"qemu+ssh://root@gpu001/system", "qemu+ssh://gpu-1.example.org:2222/system",
        "qemu+tls://192.0.2.7/system", "qemu://gpu001/system", "qemu+libssh://a_b@gpu1/system",
        "qemu+ssh://root@[2001:db8::7]:22/system"}) {
    EXPECT_NO_THROW(expect_remote_uri(uri)) << uri;
  }
}

TEST(RemoteUri, NamesNoProgramFileOrSocketAndNotTheServersMachine) {
  for (const std::string& uri : Strings{"qemu+ssh://gpu1/system?command=tool",
                                        "qemu+ssh://gpu1/system?keyfile=key",
                                        "qemu+ssh://gpu1/system?netcat=tool",
                                        "qemu+ssh://gpu1/system?socket=sock",
                                        "qemu+ssh://gpu1/system?no_verify=1",
                                        "qemu+tls://gpu1/system?pkipath=pki",
                                        "qemu+ssh://gpu1/system#x",
                                        "qemu+ssh://gpu1/system\n",
                                        "qemu+ssh://gpu1/session",
                                        "qemu+ext://gpu1/system",
                                        "qemu+unix://gpu1/system",
                                        "qemu:///system",
                                        "qemu:///embed",
                                        "qemu+ssh:///system",
                                        "qemu://gpu1/embed",
                                        "test:///hosts.xml",
                                        "qemu+ssh://-v/system",
                                        "qemu+ssh://-v@gpu1/system",
                                        "qemu+ssh://%2Dv/system",
                                        "qemu+ssh://a b/system",
                                        "qemu+ssh://user:word@gpu1/system",
                                        "qemu+ssh://LocalHost./system",
                                        "qemu+ssh://a.localhost/system",
                                        "qemu+tcp://127.0.0.1/system",
                                        "qemu+tcp://127.1/system",
                                        "qemu+tcp://2130706433/system",
                                        "qemu+tcp://0/system",
                                        "qemu+tcp://[::1]/system",
                                        "qemu+tcp://[0:0::1]/system",
                                        "qemu+tcp://[::ffff:127.0.0.1]/system",
                                        "qemu+ssh://" + this_host_name() + "/system"}) {
    EXPECT_THAT(refusal([&] { expect_remote_uri(uri); }), HasSubstr("with a token")) << uri;
  }
}

TEST(Names, HoldNothingThatHidesOrMakesAList) {
  for (const auto& [name, cause] : {std::pair{"a,b", "comma"},
                                    {"gpu[1]", "bracket"},
                                    {"gpu\xE2\x80\xAE", "U+202E"},
                                    {"gpu\xE2\x81\xA6", "U+2066"},
                                    {"gpu\xD8\x9C", "U+061C"},
                                    {"gpu\xE2\x80\x8B", "U+200B"},
                                    {"..", "URL"},
                                    {"-a", "one line"},
                                    {"", "empty"}}) {
    EXPECT_THAT(refusal([text = name] { expect_name("name", text); }), HasSubstr(cause));
  }
  EXPECT_NO_THROW(expect_name("rack", "Halle 2/Süd (neu)"));
  EXPECT_NO_THROW(expect_plain_line("tenant", "cn=ann,dc=example"));
}

}  // namespace
}  // namespace requal
