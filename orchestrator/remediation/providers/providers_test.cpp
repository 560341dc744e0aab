// All of the providers that needs no VM.
#include <mutex>

#include "orchestrator/remediation/providers/device_map.hpp"
#include "orchestrator/remediation/providers/new_disks.hpp"
#include "orchestrator/remediation/providers/testing.hpp"
#include "orchestrator/testing.hpp"
#include "orchestrator/validation/hooks.hpp"
#include "orchestrator/validation/passthrough/testing.hpp"
#include "platform/http_testing.hpp"

namespace requal::providers {
namespace {

class Remapping : public testing::Test {
 protected:
  Remapping() {
    for (const auto& [host, bus] : {std::pair{&source, '1'}, {&target, '4'}}) {
      for (const char place : {'a', 'b'}) {
        host->add({fmt::format("0000:{}{}:00.0", bus, place), "10de:2330", "030200"});
        host->add({fmt::format("0000:{}{}:00.1", bus, place), "10de:22ba", "040300"});
      }
      host->add({fmt::format("0000:{}c:00.0", bus), "1344:51c3", "010802"});
    }
    source.record.last_seen = parts_in(source.snapshot());
    std::ranges::reverse(source.record.last_seen);
  }

  [[nodiscard]] std::map<std::string, std::string> map(const Strings& addresses) const {
    return map_devices(addresses, source.record, target.record, read_facts(target.report()),
                       target.snapshot());
  }
  [[nodiscard]] std::string why_not(const std::string& address) const {
    return refusal<PermanentError>([&] { static_cast<void>(map({address})); });
  }

  RackHost source;
  RackHost target;
};

TEST_F(Remapping, DevicesGoByKindAndOrdinalAndKeepTheirPlacesInTheGuest) {
  const auto hostdev = [](const char* bus, int function) {
    return fmt::format(
        "<hostdev type='pci'><source><address domain='0x0000' bus='0x{}' slot='0x00' "
        "function='0x{}'/></source><address bus='0x07'/></hostdev>",
        bus, function);
  };
  Definition definition("<domain><devices>" + hostdev("1c", 0) + hostdev("1b", 0) +
                        hostdev("1b", 1) + "</devices></domain>");
  definition.replace_host_devices(map(definition.host_devices()), read_facts(target.report()));
  EXPECT_THAT(definition.host_devices(),
              ElementsAre("0000:4c:00.0", "0000:4b:00.0", "0000:4b:00.1"));
  EXPECT_THAT(definition.xml(), HasSubstr(R"(<address bus="0x07")"));
}

TEST_F(Remapping, LibvirtDetachesADeviceThatTheNewHostHasNotBoundToVfio) {
  const auto moved = [&] {
    Definition definition(
        "<domain><devices><hostdev type='pci' managed='no'><source><address bus='0x1a'/></source>"
        "</hostdev></devices></domain>");
    definition.replace_host_devices(map(definition.host_devices()), read_facts(target.report()));
    return definition.xml();
  };
  EXPECT_THAT(moved(), HasSubstr(R"(managed="yes")"));
  target.devices.front().driver = kVfioDriver;
  EXPECT_THAT(moved(), HasSubstr(R"(managed="no")"));
}

TEST_F(Remapping, ADeviceWithNoPermittedMatchRefusesTheMove) {
  EXPECT_THAT(why_not("0000:99:00.0"), HasSubstr("no part that"));
  target.record.permits = {};
  EXPECT_THAT(why_not("0000:1a:00.0"), HasSubstr("--kind gpu"));
  EXPECT_THAT(why_not("0000:1c:00.0"), HasSubstr("--drive-serial"));
  source.record.last_seen.push_back({.kind = PartKind::gpu, .position = "0000:1f:00.0"});
  EXPECT_THAT(why_not("0000:1f:00.0"), HasSubstr("has only 2"));
  for (Part& part : source.record.last_seen) {
    part.pci_id = "10de:20b2";
  }
  EXPECT_THAT(why_not("0000:1a:00.0"), HasSubstr("the node had a 10de:20b2"));
  target.domains = {"theirs"};
  EXPECT_THAT(why_not("0000:1c:00.0"), HasSubstr("has the VM theirs"));
  const Definition mediated("<domain><devices><hostdev type='mdev'/></devices></domain>");
  EXPECT_THROW(static_cast<void>(mediated.host_devices()), PermanentError);
}

TEST(NewDisks, OnlyDisksThatWeMadeOrThatAreDeclaredScratchAreBlankedOrDeleted) {
  TenantFacts facts{.xml = R"(<domain><devices>
    <disk type='file'><target dev='vda'/></disk>
    <disk type='volume'><target dev='vdb'/><boot order='2'/></disk>
    <disk type='file'><target dev='vdc'/><shareable/></disk>
    <disk type='file'><target dev='vdd'/><readonly/></disk>
    <disk type='network'><target dev='vde'/></disk>
    <disk type='file' device='cdrom'><target dev='sda'/><boot order='1'/></disk></devices></domain>)"};
  for (const char* name : {"vda", "vdb", "vdc", "vdd", "sda"}) {
    facts.volumes[name] = {name, 512};
  }
  EXPECT_THAT(disposable_volumes(facts, {"*"}), ElementsAre("vda", "vdb"));
  EXPECT_EQ(sizes_of(facts, {"*"}).root, "vdb");
  EXPECT_THAT(sizes_of(facts, {"*"}).scratch_bytes, ElementsAre(testing::Pair("vda", 512)));
  facts.volumes["vda"].path = "/nfs/team/tenant-data.qcow2";
  EXPECT_THAT(disposable_volumes(facts, {"/nfs/*"}), IsEmpty());
  EXPECT_THAT(sizes_of(facts, {"/nfs/*"}).scratch_bytes, IsEmpty());
  facts.volumes["vda"].path = "/pool/" + volume_stem("n", "k") + "-vda.img";
  EXPECT_THAT(disposable_volumes(facts, {}), ElementsAre(facts.volumes["vda"].path));
  Definition definition(facts.xml);
  definition.set_seed("/first");
  definition.set_seed("/second");
  EXPECT_THAT(definition.xml(),
              AllOf(HasSubstr("/second"), Not(HasSubstr("/first")), Not(HasSubstr("cdrom"))));
  facts.volumes.erase("vdb");
  EXPECT_THAT(refusal<PermanentError>([&] { sizes_of(facts, {}); }), HasSubstr("vdb is no file"));
}

class Providers : public ProgramTest {
 protected:
  Providers() { lab::bring_up(site, 1, false); }

  [[nodiscard]] std::string failure_of(const std::string& body,
                                       const std::string& more = "") const {
    script("act", body);
    try {
      make_command_provider(settings_from("command: [./act, -v]" + more), path(), site)
          ->act({"k-1", Remedy::migrate, "c", "a node", "h"}, {});
    } catch (const PermanentError& error) {
      return std::string("permanent: ") + error.what();
    } catch (const std::runtime_error& error) {
      return error.what();
    }
    return "";
  }
};

TEST_F(Providers, ACommandGetsTheOrderAndItsStatusSaysWhetherToTryAgain) {
  EXPECT_EQ(failure_of(R"(cat >order; printf '%s|' "$@" >arguments)"), "");
  EXPECT_EQ(slurp(*this / "arguments"), "-v|migrate|a node|");
  EXPECT_EQ(decode<ActionOrder>(slurp(*this / "order")).key, "k-1");
  EXPECT_EQ(failure_of("echo busy >&2; exit 1"), "act exited with status 1: busy");
  EXPECT_EQ(failure_of("echo never >&2; exit 2"), "permanent: act exited with status 2: never");
  EXPECT_EQ(failure_of("echo no quota; exit 1"), "act exited with status 1: no quota");
  EXPECT_EQ(failure_of("echo no quota; echo deprecated >&2; exit 1"),
            "act exited with status 1: deprecated; it printed: no quota");
  EXPECT_THAT(failure_of("sleep 60", ", deadline: 0.1 s"), testing::StartsWith("act "));
  EXPECT_FALSE(make_command_provider(settings_from("command: ./act"), path(), site)
                   ->traits()
                   .repeats_safely);
}

TEST_F(Providers, BadSettingsAreRefusedWithTheirLine) {
  write("raw", std::string(512, 'x'));
  write("overlay", "QFI\xfb" + std::string(60, '\1'));
  write("secret", "a:b");
  const auto libvirt = [&](const std::string& yaml) {
    return refusal([&] { make_libvirt_provider(settings_from(yaml), path(), site); });
  };
  EXPECT_THAT(libvirt("image: gone"), AllOf(HasSubstr("server.yaml:2"), HasSubstr("no file")));
  EXPECT_THAT(libvirt("user_data: raw"), HasSubstr("image"));
  EXPECT_THAT(libvirt("image: overlay"), HasSubstr("backing file"));
  EXPECT_THAT(libvirt("image: raw, userdata: raw"), HasSubstr("user_data"));
  EXPECT_THAT(libvirt("image: raw, scratch: vdb"), HasSubstr("whole path"));
  EXPECT_THAT(libvirt("image: raw, meta_data: {instance-id: a}"), HasSubstr("cannot be given"));
  const auto power = [&](const std::string& yaml) {
    return refusal([&] { make_power_switch(settings_from(yaml), path(), site); });
  };
  EXPECT_THAT(power("deadline: 1 s"), HasSubstr("one of"));
  EXPECT_THAT(power("command: ./raw"), HasSubstr("not a program"));
  EXPECT_THAT(power("command: sh, deadline: 0 s"), HasSubstr("over 0"));
  EXPECT_THAT(power("redfish: 'http://{host}.invalid', credentials: secret"), HasSubstr("https"));
  EXPECT_THAT(power("redfish: 'http://127.0.0.1', credentials: secret"), HasSubstr("{host}"));
  EXPECT_THAT(power("redfish: 'http://127.0.0.1/{host}', credentials: raw"), HasSubstr("USER:"));
}

TEST_F(Providers, AnOrderThatNamesNoVmOfOursIsHopeless) {
  write("raw", std::string(512, 'x'));
  const auto provider = make_libvirt_provider(settings_from("image: raw"), path(), site);
  const auto why = [&](Remedy action, const std::string& node, const std::string& host) {
    return refusal<PermanentError>([&] { provider->act({"k", action, "c", node, host}, {}); });
  };
  EXPECT_THAT(why(Remedy::reboot, "n", ""), HasSubstr("not known"));
  EXPECT_THAT(why(Remedy::reboot, "n", "lab-1"), HasSubstr("no domain"));
  EXPECT_THAT(why(Remedy::migrate, "n", "lab-1"), HasSubstr("no other host"));
  EXPECT_THAT(why(Remedy::remove, "requal-1", "lab-1"), HasSubstr("test VMs"));
  EXPECT_THAT(why(Remedy::withdraw, "n", "lab-1"), HasSubstr("an action"));
}

TEST_F(Providers, AnAfterHookThatFailsFailsNoMoveAndAFinishedOneCallsNoHookAgain) {
  write("raw", std::string(512, 'x'));
  const auto set_hook = [&](const std::string& body) {
    script("hook", fmt::format("echo $1 >>'{}'; {}", (*this / "calls").string(), body));
    write_file(site.state_dir / kHooksFile,
               fmt::format("before: ['{0}']\nafter: ['{0}']", (*this / "hook").string()));
    write("calls", "");
  };
  const auto provider = make_libvirt_provider(settings_from("image: raw"), path(), site);
  const ActionOrder remove{"k", Remedy::remove, "c", "n", "lab-1"};
  set_hook("[ $1 = before ]");
  provider->act(remove, {});
  EXPECT_EQ(slurp(*this / "calls"), "before\n");
  EXPECT_THAT(refusal<std::runtime_error>([&] { provider->announce_move(remove); }),
              HasSubstr("the after hook failed"));
  set_hook("[ $1 = after ]");
  provider->act(remove, {});
  provider->announce_move(remove);
  EXPECT_EQ(slurp(*this / "calls"), "after\n");
}

TEST_F(Providers, AMoveThatADiskCannotFollowIsRefusedBeforeItsTargetGetsAnything) {
  lab::bring_up(site, 2, false);
  set_state("lab-2", HostState::allocated);
  write("raw", std::string(512, 'x'));
  TenantVm vm(site.worker_of({.name = "lab-1"}), "n");
  const std::string root = vm.make_blank_volume("root", 512);
  const std::string data = vm.make_blank_volume("data", 512);
  const auto why_not = [&](Remedy action, const std::string& more_xml, const std::string& more) {
    vm.undefine({});
    vm.define(fmt::format(
        "<domain type='qemu'><name>n</name><memory>65536</memory><os><type>hvm</type></os><devices>"
        "<disk type='file'><source file='{}'/><target dev='vda'/></disk>"
        "<disk type='file'><source file='{}'/><target dev='vdb'/>{}</disk></devices></domain>",
        root, data, more_xml));
    return refusal<PermanentError>([&] {
      make_libvirt_provider(settings_from("image: raw" + more), path(), site)
          ->vet({"k", action, "c", "n", "lab-1", action == Remedy::migrate ? "lab-2" : ""}, {});
    });
  };
  const std::string scratch = fmt::format(", scratch: '{}'", data);
  const std::string luks =
      "<encryption format='luks'><secret type='passphrase' "
      "uuid='0a81f5b2-8403-4b23-88d6-21ccc2f80d6f'/></encryption>";
  EXPECT_THAT(why_not(Remedy::migrate, "", ""), HasSubstr("no storage pool that both hosts share"));
  EXPECT_EQ(why_not(Remedy::migrate, "", scratch), "(accepted)");
  EXPECT_THAT(why_not(Remedy::migrate, luks, ""), HasSubstr("vdb is encrypted, and the secret"));
  EXPECT_EQ(why_not(Remedy::reprovision, luks, ""), "(accepted)");
  EXPECT_THAT(why_not(Remedy::reprovision, luks, scratch), HasSubstr("a new one would not be"));
  EXPECT_THAT(TenantVm(site.worker_of({.name = "lab-2"}), "").host_domains(), IsEmpty());
  ok({"lab", "down"});
}

class Power : public Providers {
 protected:
  // The resets that the BMC was asked for, or why there were none.
  std::string cycle(const Strings& allowed, const std::string& state,
                    const std::string& secret = "a:b") {
    {
      const std::scoped_lock lock(mutex_);
      allowed_ = allowed;
      state_ = state;
      resets_.clear();
    }
    write("secret", secret + "\n");
    const auto power = make_power_switch(
        settings_from(
            fmt::format("redfish: '{}/{{host}}', credentials: secret, off_for: 0 s, deadline: 30 s",
                        bmc_.url())),
        path(), site);
    const std::string why = refusal<std::runtime_error>([&] { power->cycle("lab-1", {}); });
    const std::scoped_lock lock(mutex_);
    return resets_.empty() ? why : join(resets_, " ") + " " + why;
  }

 private:
  HttpResponse answer(const HttpRequest& request) {
    const std::scoped_lock lock(mutex_);
    const std::string path = replace_all(request.target, "/lab-1/redfish/v1", "");
    if (request.headers.at("authorization") != "Basic YTpi") {
      return {401};
    }
    if (path == "/Systems") {
      return {.body = R"({"Members": [{"@odata.id": "/redfish/v1/Systems/1"}]})"};
    }
    if (path == "/Systems/1") {
      return {
          .body =
              R"({"Actions": {"#ComputerSystem.Reset": {"target": "/redfish/v1/Reset", "@Redfish.ActionInfo": "/redfish/v1/Info"}}, "PowerState": ")" +
              state_ + "\"}"};
    }
    if (path == "/Info") {
      return {.body = R"({"Parameters": [{"Name": "ResetType", "AllowableValues": )" +
                      encode(allowed_) + "}]}"};
    }
    if (path != "/Reset" || request.method != "POST") {
      return {404};
    }
    resets_.push_back(text_member(parse_json(request.body), "ResetType"));
    state_ = resets_.back() == "ForceOff" ? "Off" : "On";
    return {204};
  }

  std::mutex mutex_;  // guards what the BMC knows
  Strings allowed_;
  std::string state_;
  Strings resets_;
  LocalServer bmc_{std::bind_front(&Power::answer, this)};
};

TEST_F(Power, RedfishCutsThePowerByAResetThatTheBmcAllows) {
  EXPECT_EQ(cycle({"PowerCycle", "ForceOff", "On"}, "On"), "ForceOff On (accepted)");
  EXPECT_EQ(cycle({"PowerCycle", "ForceOff"}, "On"), "PowerCycle (accepted)");
  EXPECT_EQ(cycle({"ForceOff", "ForceOn"}, "Off"), "ForceOn (accepted)");
  EXPECT_THAT(cycle({"ForceRestart", "On"}, "On"), testing::StartsWith("the BMC cannot cut"));
  EXPECT_THAT(cycle({"ForceOff", "On"}, "On", "a:wrong"), HasSubstr("status 401"));
}

TEST_F(Providers, AHostThatCannotBeSeenToBeEmptyKeepsItsPower) {
  script("cycle", "touch cycled");
  const auto power =
      make_power_switch(settings_from("command: ./cycle, deadline: 1 s"), path(), site);
  ok({"host", "add", "silent", "--profile", "lab", "--uri",
      fmt::format("qemu+tcp://127.0.0.1:{}/system", free_port())});
  EXPECT_THAT(refusal<std::runtime_error>([&] { power->cycle("silent", {}); }),
              AllOf(HasSubstr("cannot be seen to have no VM"), HasSubstr("refused")));
  EXPECT_FALSE(fs::exists(*this / "cycled"));
}

TEST_F(Providers, APowerCommandGetsTheHostButNeverThisMachine) {
  script("cycle", R"(echo "$@" >>cycled)");
  const auto power = make_power_switch(settings_from("command: ./cycle"), path(), site);
  power->cycle("LAB-1", {});
  ok({"host", "add", "here", "--profile", "lab", "--uri", kEmbeddedUri});
  ok({"host", "add", "unknown", "--profile", "lab"});
  EXPECT_THAT(refusal<std::runtime_error>([&] { power->cycle("unknown", {}); }),
              HasSubstr("no URI"));
  EXPECT_THAT(refusal<std::runtime_error>([&] { power->cycle("here", {}); }),
              HasSubstr("own power"));
  EXPECT_EQ(slurp(*this / "cycled"), "lab-1\n");
  script("cycle", "echo the PDU is locked; exit 1");
  EXPECT_THAT(refusal<std::runtime_error>([&] { power->cycle("lab-1", {}); }),
              HasSubstr("status 1: the PDU is locked"));
}

}  // namespace
}  // namespace requal::providers
