#pragma once
// For tests only: real VFIO. An emulated host with an IOMMU runs udev and libvirtd; requal reaches
// it by SSH on loopback, and passes its NVMe drives to a test VM inside it. The host has no route
// out.
#include <iostream>

#include "orchestrator/server/api/testing.hpp"

namespace requal {

class NestedHost : public ServerTest {
 protected:
  static constexpr Seconds kRunLimit{3600};
  static constexpr size_t kDriveBytes = 32 * kMiB;
  static constexpr const char* kHost = "outer \"<$(x)>\"";
  // DomainSpec::emulate explains those of the second line.
  static constexpr const char* kKernelArguments =
      "console=ttyS0 quiet panic=-1 "
      "mitigations=off no_timer_check tsc=reliable maxcpus=1 noreplace-smp";

  struct Drive {
    std::string serial;
    Strings namespaces;  // the names of their backing files; all but the first are detached
  };

  // The first drive is at 0000:01:00.0, and so on.
  static std::string address_of(size_t drive) {
    return FakeMachine::address(static_cast<int>(drive) + 1);
  }

  void boot(const std::vector<Drive>& drives, const std::string& kernel_arguments = "") {
    run_tool({.argv = {"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", *this / "key"}},
             kLimit);
    script("programs/requal-agent",
           replace_all(kServices, "KEY", std::string(trim(slurp(*this / "key.pub")))));
    image = ensure_image(*this / "programs", {}, {.recipe = kRecipe});
    const uint16_t port = free_port();
    script("ssh",
           fmt::format("exec ssh -F none -p {} -i {} -oStrictHostKeyChecking=no -oLogLevel=ERROR "
                       "-oUserKnownHostsFile=/dev/null \"$@\"",
                       port, (*this / "key").string()));
    // clang-format off
    Strings argv{
        "qemu-system-x86_64", "-nodefaults", "-display", "none", "-no-reboot", "-m", "3G", "-smp", "2",
        "-machine", "q35,accel=tcg,kernel-irqchip=split", "-cpu", "Nehalem",
        "-device", "intel-iommu,intremap=on,caching-mode=on",
        "-kernel", image.unpacked_kernel, "-initrd", image.initramfs,
        "-append", fmt::format("{} intel_iommu=on iommu=pt {}", kKernelArguments, kernel_arguments),
        "-serial", "file:" + (*this / "outer.log").string(),
        "-drive", "if=none,id=root,format=raw,readonly=on,file=" + image.root_disk.string(),
        "-device", "virtio-blk-pci,drive=root",
        "-netdev", fmt::format("user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{}-:22", port),
        "-device", "virtio-net-pci,netdev=net,romfile="};
    // clang-format on
    for (size_t index = 0; index < drives.size(); ++index) {
      add_drive(argv, index, drives[index]);
    }
    outer.emplace(Command{.argv = argv});
    await([&] {
      return outer->has_exited() ||
             (sleep_for(Seconds(2)) && try_there("virsh -q list").succeeded());
    });
    ASSERT_FALSE(outer->has_exited())
        << outer->wait(Deadline(kLimit)).describe() << slurp(*this / "outer.log");
    write_profile({0});
    ok({"host", "add", kHost, "--profile", "profile.yaml", "--uri",
        "qemu+ssh://root@127.0.0.1/system?command=" + (*this / "ssh").string()});
  }

  [[nodiscard]] ProcessResult try_there(const std::string& line,
                                        const std::string& input = "") const {
    return run_process(
        {.argv = {*this / "ssh", "root@127.0.0.1", "PATH=$PATH:/sbin:/usr/sbin; " + line},
         .input = input},
        Seconds(600));
  }
  std::string there(const std::string& line, const std::string& input = "") const {
    const ProcessResult result = try_there(line, input);
    EXPECT_TRUE(result.succeeded()) << line << ": " << result.describe();
    return std::string(trim(result.out));
  }
  [[nodiscard]] std::string driver(size_t drive = 0) const {
    return there(
        fmt::format("basename \"$(readlink /sys/bus/pci/devices/{}/driver)\"", address_of(drive)));
  }
  // Of its first namespace, once the nvme driver has it.
  [[nodiscard]] std::string device(size_t drive) const {
    const std::string link = fmt::format("/dev/disk/by-path/pci-{}-nvme-1", address_of(drive));
    await([&] { return try_there("test -b " + link).succeeded(); });
    return there("udevadm settle; readlink -f " + link);
  }

  // Emulation within emulation is slow, so each check does little.
  void write_profile(const std::vector<size_t>& drives, const std::string& limits = "") const {
    Strings positions;
    std::ranges::transform(drives, std::back_inserter(positions), address_of);
    write(
        "profile.yaml",
        fmt::format("parts: {{drive: {{count: {}, positions: {}}}}}\n", drives.size(),
                    encode(positions)) +
            limits +
            "settings:\n"
            "  storage-verify: {duration: 0 s, size: 2 MiB, block_size: 128 KiB}\n"
            "  storage-throughput: {duration: 1 s, size: 2 MiB, block_size: 128 KiB, threads: 1}\n"
            "  storage-together: {duration: 1 s, size: 2 MiB, block_size: 128 KiB}\n"
            "  host-cpu: {duration: 0.3 s}\n"
            "  host-latency: {duration: 0 s, size: 1 MiB}\n"
            "  host-memory: {duration: 0 s, size: 1 MiB, rest: 0.05 s}\n"
            "vm: {cpus: 1, memory: 640 MiB, boot_deadline: 30 min, emulated: true}\n");
  }

  Answer qualify(const std::string& only) const {
    const Stopwatch stopwatch;
    const ProcessResult result =
        start({"qualify", kHost, "--only", only})->wait(Deadline(kRunLimit));
    std::cout << only << " ended with status " << result.code << " after "
              << format_duration(stopwatch.elapsed()) << '\n'
              << std::flush;
    return {result.code, parse_json(result.out), result.err};
  }

  Image image;
  std::optional<Process> outer;

 private:
  static constexpr const char* kRecipe = R"(suite: bookworm
packages: [bash, busybox-static, coreutils, dash, dropbear-bin, e2fsprogs, fdisk, findutils, grep, kmod,
           libvirt-clients, libvirt-daemon, libvirt-daemon-driver-qemu, linux-image-amd64, lvm2, mdadm, ovmf,
           qemu-system-x86, udev]
boot_modules: [virtio_pci, virtio_blk, erofs, overlay]
modules: [virtio_net, ib_uverbs, nvme, vfio_pci, vfio_iommu_type1, ext4, crc32c_generic, dm_mod, raid1]
drop: [boot, usr/share/doc, usr/share/locale, usr/share/man, var]
)";

  // Takes the agent's place, as the last thing that the image's init starts. A tenant's VM boots
  // the same image, and runs the script that is its second disk.
  static constexpr const char* kServices = R"(
mkdir -p /root/.ssh /etc/dropbear /etc/libvirt /run/lock /var/lib /var/log/libvirt /var/lock /var/cache /mnt /dev/pts
ln -s /run /var/run
mount -t devpts pts /dev/pts
modprobe -a crc32c_generic ext4 dm_mod raid1
if [ -n "${tenant:-}" ]; then tr -d '\0' </dev/vdb >/tmp/script; exec bash -ex /tmp/script; fi
printf 'root:*:0:0::/root:/bin/sh\nlibvirt-qemu:*:64055:64055::/:/bin/false\n' >/etc/passwd
printf 'root:x:0:\nlibvirt-qemu:x:64055:\nkvm:x:64056:\n' >/etc/group
echo /bin/sh >/etc/shells
echo 'KEY' >/root/.ssh/authorized_keys
chmod -R go= /root
printf 'user="+0"\ngroup="+0"\nstdio_handler="file"\nsecurity_driver="none"\ncgroup_controllers=[]\nnamespaces=[]\nmax_core=0\nremember_owner=0\n' >/etc/libvirt/qemu.conf
echo 'auth_unix_rw="none"' >/etc/libvirt/libvirtd.conf
modprobe -a vfio_pci vfio_iommu_type1
ip address add 10.0.2.15/24 dev eth0
/lib/systemd/systemd-udevd --daemon --resolve-names=never
udevadm trigger --action=add --subsystem-match=block
udevadm settle
libvirtd -d
exec dropbear -F -E -R -s
)";

  void add_drive(Strings& argv, size_t index, const Drive& drive) const {
    argv.insert(
        argv.end(),
        {"-device", fmt::format("pcie-root-port,id=slot{0},chassis={0},slot={0}", index + 4),
         "-device", fmt::format("nvme-subsys,id=system{0},nqn=system{0}", index), "-device",
         fmt::format("nvme,id=drive{0},subsys=system{0},bus=slot{1},serial={2}", index, index + 4,
                     drive.serial)});
    for (const std::string& file : drive.namespaces) {
      if (!fs::exists(*this / file)) {
        write(file, std::string(kDriveBytes, '\0'));
      }
      argv.insert(argv.end(), {"-drive",
                               fmt::format("if=none,id={},format=raw,cache=unsafe,file={}", file,
                                           (*this / file).string()),
                               "-device",
                               fmt::format("nvme-ns,drive={},bus=drive{},detached={}", file, index,
                                           file == drive.namespaces.front() ? "off" : "on")});
    }
  }
};

}  // namespace requal
