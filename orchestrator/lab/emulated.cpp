#include "orchestrator/lab/emulated.hpp"

#include <fmt/format.h>

#include "orchestrator/lab/faults.hpp"

namespace requal::lab {
namespace {

constexpr int kRailSlot = 0x10;
constexpr int kFirstDriveSlot = 0x11;
constexpr int kGpuSlot = 0x18;
constexpr const char* kCableSocket = "cable";
constexpr const char* kSwitchSocket = "switch";
constexpr size_t kSectorBytes = 512;
constexpr size_t kDriveSectors = 16 * kMiB / kSectorBytes;
constexpr size_t kBadSector = 4099;
constexpr size_t kOverwrittenSector = 2053;
constexpr size_t kMisdirectedSector = 12291;

std::string pci_address(int slot) { return fmt::format("0000:00:{:02x}.0", slot); }

// The first VM of a group is its hub.
std::string hub_socket(size_t member) { return fmt::format("hub{}", member); }

// Datagrams need no connection, so either VM may start first or end early.
std::string datagram_options(const std::string& id, const fs::path& own, const fs::path& far) {
  return fmt::format("dgram,id={},local.type=unix,local.path={},remote.type=unix,remote.path={}",
                     id, own.string(), far.string());
}

class EmulatedAttachment final : public Attachment {
 public:
  EmulatedAttachment(Emulation emulation, fs::path host_dir)
      : emulation_(std::move(emulation)), host_dir_(std::move(host_dir)) {
    for (const std::string& name : emulation_.faults) {
      if (const Fault& fault = faults_.emplace_back(fault_named(name)); fault.build) {
        fault.build(hardware_);
      }
    }
    std::erase_if(hardware_.drives, [](const Drive& drive) { return !drive.present; });
  }

  Troubles survey(Order& order, TestVm& /*vm*/) override {
    order.job.header.parts = parts();
    return {};
  }

  [[nodiscard]] Parts parts() const {
    const int number = emulation_.number;
    Parts parts{{.name = kHostPart, .serial = fmt::format("LAB{}", number), .model = "QEMU q35"},
                {.kind = PartKind::hca,
                 .name = "rxe0",
                 // The node GUID that Soft-RoCE makes of the MAC address.
                 .serial = fmt::format("5054:00ff:fe00:{:04x}", number),
                 .position = pci_address(kRailSlot),
                 .model = "Soft-RoCE on virtio-net",
                 .port_guid = fmt::format("5054:00ff:fe00:{:04x}", number),
                 .address = pci_address(kRailSlot)}};
    for (const Drive& drive : hardware_.drives) {
      parts.push_back({.kind = PartKind::drive,
                       .name = fmt::format("nvme{}", drive.index),
                       .serial = serial_of(drive),
                       .position = pci_address(kFirstDriveSlot + drive.index),
                       .model = "QEMU NVMe Ctrl",
                       .capacity_bytes = kDriveSectors * kSectorBytes,
                       .address = pci_address(kFirstDriveSlot + drive.index),
                       .writable = true});
    }
    if (hardware_.has_hidden_gpu) {
      parts.push_back({.kind = PartKind::gpu,
                       .name = "gpu0",
                       .position = pci_address(kGpuSlot),
                       .model = "an empty slot",
                       .address = pci_address(kGpuSlot)});
    }
    return parts;
  }

  void describe(const Order& order, DomainSpec& domain) override {
    const int number = emulation_.number;
    if (!emulation_.kvm) {
      domain.emulate();
    }
    domain.kernel = order.image.unpacked_kernel;
    if (hardware_.image_is_cut) {
      (order.image.site ? domain.seed_disk : domain.initramfs) = file("cut.cpio");
    }
    domain.kernel_arguments.push_back(
        fmt::format("requal_soft_roce=198.18.{}.{}/15", number / 256, number % 256));
    if (hardware_.cable_loss_percent > 0) {
      domain.kernel_arguments.push_back(
          fmt::format("requal_cable_loss={}%", hardware_.cable_loss_percent));
    }
    if (hardware_.logs_lost_gpu) {
      domain.kernel_arguments.push_back(fmt::format("requal_lost_gpu=0000:00:{:02x}", kGpuSlot));
    }
    domain.qemu_arguments = {
        "-netdev", cable_options(order), "-device",
        fmt::format("virtio-net-pci,id={},netdev=cable0,mac=52:54:00:00:{:02x}:{:02x},romfile=,"
                    "bus=pcie.0,addr={:#x}",
                    kRailId, number / 256, number % 256, kRailSlot)};
    for (size_t member = 1; is_hub(order) && member < order.group_dirs.size(); ++member) {
      domain.qemu_arguments.insert(
          domain.qemu_arguments.end(),
          {"-netdev",
           datagram_options(fmt::format("cable{}", member), file(hub_socket(member)),
                            short_path_to(order.group_dirs[member]) / kCableSocket),
           "-netdev", fmt::format("hubport,id=hub{0},hubid=0,netdev=cable{0}", member)});
    }
    for (const Drive& drive : hardware_.drives) {
      domain.qemu_arguments.insert(
          domain.qemu_arguments.end(),
          {"-drive", drive_options(drive), "-device",
           fmt::format("nvme,drive=lab{},serial={},smart_critical_warning={},bus=pcie.0,addr={:#x}",
                       drive.index, serial_of(drive), drive.smart_warning,
                       kFirstDriveSlot + drive.index)});
    }
  }

  void prepare(const Image& image) override {
    open_host_dir(host_dir_);
    for (const Drive& drive : hardware_.drives) {
      write_file(backing_file(drive), "");
      fs::resize_file(backing_file(drive), kDriveSectors * kSectorBytes);
      if (drive.misdirects_writes) {
        write_file(sector_map(drive), misdirecting_map(drive));
      }
    }
    if (hardware_.image_is_cut) {
      write_file(file("cut.cpio"), read_file(image.layer(), fs::file_size(image.layer()) / 8));
    }
  }

  void on_created(TestVm& vm) override { strike(&Fault::before_boot, vm); }
  void on_checks_running(TestVm& vm) override { strike(&Fault::during_checks, vm); }

 private:
  void strike(std::function<void(TestVm&)> Fault::* moment, TestVm& vm) const {
    for (const Fault& fault : faults_) {
      if (fault.*moment) {
        (fault.*moment)(vm);
      }
    }
  }

  // By the short path, which holds no comma for QEMU to take as the end of an option.
  [[nodiscard]] fs::path file(const std::string& name) const {
    return short_path_to(host_dir_) / name;
  }
  [[nodiscard]] bool has_switch() const { return fs::is_socket(host_dir_ / kSwitchSocket); }
  [[nodiscard]] bool is_hub(const Order& order) const {
    return order.seat && order.seat->index == 0 && !has_switch();
  }
  [[nodiscard]] std::string cable_options(const Order& order) const {
    fs::path far_end;
    if (has_switch()) {
      far_end = file(kSwitchSocket);
    } else if (order.seat && order.seat->index > 0) {
      far_end = short_path_to(order.group_dirs.at(0)) / hub_socket(order.seat->index);
    } else if (!order.peer_dir.empty()) {
      far_end = short_path_to(order.peer_dir) / kCableSocket;
    }
    return far_end.empty() ? "hubport,id=cable0,hubid=0"
                           : datagram_options("cable0", file(kCableSocket), far_end);
  }
  [[nodiscard]] fs::path backing_file(const Drive& drive) const {
    return file(fmt::format("nvme{}.img", drive.index));
  }
  [[nodiscard]] fs::path sector_map(const Drive& drive) const {
    return file(fmt::format("nvme{}.vmdk", drive.index));
  }
  [[nodiscard]] std::string serial_of(const Drive& drive) const {
    return fmt::format("LAB{}-NVME{}", emulation_.number, drive.index);
  }

  // A VMDK descriptor that gives two sectors the same place in the backing file. The later write
  // then changes the earlier one's data before it is read back, with no race to win.
  [[nodiscard]] std::string misdirecting_map(const Drive& drive) const {
    return fmt::format(
        "# Disk DescriptorFile\nversion=1\nCID=fffffffe\nparentCID=ffffffff\n"
        "createType=\"twoGbMaxExtentFlat\"\n"
        "RW {1} FLAT \"{0}\" 0\nRW 1 FLAT \"{0}\" {2}\nRW {3} FLAT \"{0}\" {4}\n",
        backing_file(drive).filename().string(), kMisdirectedSector, kOverwrittenSector,
        kDriveSectors - kMisdirectedSector - 1, kMisdirectedSector + 1);
  }

  [[nodiscard]] std::string drive_options(const Drive& drive) const {
    std::string options = fmt::format("if=none,id=lab{},driver=raw,cache=unsafe", drive.index);
    std::string layer = "file";
    if (drive.bad_sector) {
      // The rule is armed by the guest's first read, which is of the partition table.
      options += fmt::format(",file.driver=blkdebug,{0}.event=read_aio,{0}.errno=5,{0}.sector={1}",
                             "file.inject-error.0", kBadSector);
      layer = "file.image";
    }
    if (drive.misdirects_writes) {
      options += fmt::format(
          ",{0}.driver=vmdk,{0}.file.filename={1},{0}.extents.0.locking=off,"
          "{0}.extents.1.locking=off,{0}.extents.2.locking=off",
          layer, sector_map(drive).string());
    } else {
      options +=
          fmt::format(",{0}.driver=file,{0}.filename={1}", layer, backing_file(drive).string());
    }
    if (drive.bytes_per_s > 0) {
      options += fmt::format(",throttling.bps-total={}", drive.bytes_per_s);
    }
    return options;
  }

  Emulation emulation_;
  fs::path host_dir_;
  std::vector<Fault> faults_;
  Hardware hardware_;
};

}  // namespace

Parts emulated_parts(const Emulation& emulation) {
  return EmulatedAttachment(emulation, {}).parts();
}

std::unique_ptr<Attachment> emulated_attachment(const Emulation& emulation,
                                                const fs::path& host_dir) {
  return std::make_unique<EmulatedAttachment>(emulation, host_dir);
}

}  // namespace requal::lab
