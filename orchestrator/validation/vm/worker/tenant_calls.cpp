#include "orchestrator/validation/vm/worker/tenant_calls.hpp"

#include <fcntl.h>
#include <libvirt/virterror.h>
#include <unistd.h>

#include "orchestrator/validation/vm/worker/tenant_volumes.hpp"
#include "platform/json.hpp"

namespace requal {
namespace {

constexpr unsigned kAsDefined = VIR_DOMAIN_XML_INACTIVE | VIR_DOMAIN_XML_SECURE;

std::string read_piece(const fs::path& path, uint64_t offset_bytes, uint64_t size_bytes) {
  std::string bytes(size_bytes, '\0');
  if (pread(open_file(path, O_RDONLY).get(), bytes.data(), bytes.size(),
            static_cast<off_t>(offset_bytes)) != static_cast<ssize_t>(size_bytes)) {
    throw std::runtime_error("cannot read all of " + path.string());
  }
  return bytes;
}

class Tenant {
 public:
  Tenant(Hypervisor& hypervisor, TenantVolumes& volumes, std::string name)
      : hypervisor_(hypervisor), volumes_(volumes), name_(std::move(name)) {}

  std::optional<TenantFacts> describe() {
    const Hypervisor::Domain domain = hypervisor_.find(name_);
    if (!domain) {
      return std::nullopt;
    }
    TenantFacts facts{.xml = take_text(virDomainGetXMLDesc(domain.get(), kAsDefined))};
    int autostarts = 0;
    facts.autostarts = virDomainGetAutostart(domain.get(), &autostarts) == 0 && autostarts != 0;
    facts.volumes = find_volumes(facts.xml);
    for (auto& [disk, volume] : facts.volumes) {
      // A pool guesses a volume's format from bytes that the guest wrote, so the domain's word is
      // better.
      const uint64_t size_bytes = capacity_bytes(domain, disk.c_str());
      volume.capacity_bytes = size_bytes > 0 ? size_bytes : volumes_.capacity_bytes(volume.path);
    }
    return facts;
  }

  std::map<std::string, DiskVolume> find_volumes(const std::string& xml) {
    std::map<std::string, DiskVolume> found;
    pugi::xml_document document;
    document.load_string(xml.c_str());
    for (const pugi::xml_node disk : document.child("domain").child("devices").children("disk")) {
      if (const std::string path = volumes_.path_of(disk.child("source")); !path.empty()) {
        found[disk.child("target").attribute("dev").value()] = {.path = path,
                                                                .pool = volumes_.pool_of(path)};
      }
    }
    return found;
  }

  bool is_on() {
    const Hypervisor::Domain domain = hypervisor_.find(name_);
    const int is_active = domain ? virDomainIsActive(domain.get()) : 0;
    expect_libvirt(is_active >= 0);
    return is_active == 1;
  }

  void define(const std::string& xml) {
    const Hypervisor::Domain domain(virDomainDefineXML(hypervisor_.connection(), xml.c_str()),
                                    virDomainFree);
    expect_libvirt(domain != nullptr);
  }

  // QEMU grows the disk, so that the host needs no other tool for its format.
  void start(const std::string& disk, uint64_t size_bytes) {
    const Hypervisor::Domain domain = hypervisor_.get(name_);
    expect_libvirt(is_on() ||
                   virDomainCreateWithFlags(
                       domain.get(), VIR_DOMAIN_START_PAUSED | VIR_DOMAIN_START_FORCE_BOOT) == 0);
    if (hypervisor_.state(name_) != VmState::paused) {
      return;
    }
    expect_libvirt(disk.empty() || capacity_bytes(domain, disk.c_str()) >= size_bytes ||
                   virDomainBlockResize(domain.get(), disk.c_str(), size_bytes,
                                        VIR_DOMAIN_BLOCK_RESIZE_BYTES) == 0);
    hypervisor_.resume(name_);
  }

  // A guest that cannot be asked has its plug pulled later.
  void shut_down() {
    if (const Hypervisor::Domain domain = made_to_last()) {
      virDomainShutdownFlags(domain.get(), VIR_DOMAIN_SHUTDOWN_ACPI_POWER_BTN);
    }
  }

  // libvirt gives up on a QEMU that is slow to end, so it is the caller who looks whether it has.
  void power_off() {
    if (const Hypervisor::Domain domain = made_to_last()) {
      expect_libvirt(virDomainDestroy(domain.get()) == 0 ||
                     virGetLastErrorCode() == VIR_ERR_OPERATION_INVALID ||
                     virGetLastErrorCode() == VIR_ERR_SYSTEM_ERROR);
    }
  }

  void set_autostart() {
    expect_libvirt(virDomainSetAutostart(hypervisor_.get(name_).get(), 1) == 0);
  }

  // The definition goes last, since it is the only list of the volumes.
  void undefine(const Strings& paths) {
    if (is_on()) {
      throw std::runtime_error(name_ + " is on again");
    }
    if (const Hypervisor::Domain domain = hypervisor_.find(name_)) {
      delete_volumes(paths, name_);
      expect_libvirt(
          virDomainUndefineFlags(domain.get(), VIR_DOMAIN_UNDEFINE_MANAGED_SAVE |
                                                   VIR_DOMAIN_UNDEFINE_SNAPSHOTS_METADATA |
                                                   VIR_DOMAIN_UNDEFINE_CHECKPOINTS_METADATA |
                                                   VIR_DOMAIN_UNDEFINE_NVRAM) == 0);
    }
  }

  std::string make_volume(const TenantRequest& request) {
    std::string path = volumes_.place_for(request.pool, request.text);
    if (files_in_use("").contains(path)) {
      throw std::runtime_error(path + " is in use");
    }
    volumes_.remove(path);
    volumes_.create(request.pool, request.text, request.size_bytes);
    return path;
  }

  void delete_volumes(const Strings& paths, const std::string& but_for_domain) {
    const std::set<std::string> in_use = files_in_use(but_for_domain);
    for (const std::string& path : paths) {
      if (!in_use.contains(path)) {
        volumes_.remove(path);
      }
    }
  }

 private:
  // 0 if it is not known.
  static uint64_t capacity_bytes(const Hypervisor::Domain& domain, const char* disk) {
    virDomainBlockInfo info{};
    return virDomainGetBlockInfo(domain.get(), disk, &info, 0) == 0 ? info.capacity : 0;
  }

  // A transient domain would vanish as it stops, and with it all that is known of it.
  Hypervisor::Domain made_to_last() {
    Hypervisor::Domain domain = hypervisor_.find(name_);
    if (domain && virDomainIsPersistent(domain.get()) == 0) {
      define(take_text(virDomainGetXMLDesc(domain.get(), kAsDefined)));
    }
    return domain;
  }

  std::set<std::string> files_in_use(const std::string& but_for_domain) {
    std::set<std::string> files = volumes_.backing_files();
    Strings names = hypervisor_.domains();
    std::erase(names, but_for_domain);
    for (const std::string& name : names) {
      // One that runs may have other disks than it is defined with.
      for (const unsigned flags : {0U, kAsDefined}) {
        pugi::xml_document document;
        document.load_string(
            take_text(virDomainGetXMLDesc(hypervisor_.get(name).get(), flags)).c_str());
        for (const pugi::xpath_node& source : document.select_nodes("//disk//source")) {
          files.insert(volumes_.path_of(source.node()));
        }
      }
    }
    return files;
  }

  Hypervisor& hypervisor_;
  TenantVolumes& volumes_;
  std::string name_;
};

}  // namespace

std::string serve_tenant(Hypervisor& hypervisor, const fs::path& volumes_dir,
                         const std::string& name, const TenantRequest& request,
                         std::optional<GuestPort>& port) {
  if (name.starts_with(kTestVmPrefix)) {
    throw std::runtime_error(name + " has the name of a test VM, which only its run may touch");
  }
  const auto volumes = volumes_dir.empty() ? volumes_in_pools(hypervisor.connection())
                                           : volumes_in_folder(volumes_dir);
  Tenant tenant(hypervisor, *volumes, name);
  switch (request.call) {
    case TenantCall::describe:
      return encode(tenant.describe());
    case TenantCall::find_volumes:
      return encode(tenant.find_volumes(request.text));
    case TenantCall::is_on:
      return encode(tenant.is_on());
    case TenantCall::make_volume:
      return tenant.make_volume(request);
    case TenantCall::has_volume:
      return encode(volumes->has(request.text));
    case TenantCall::define:
      tenant.define(request.text);
      break;
    case TenantCall::start:
      tenant.start(request.text, request.size_bytes);
      break;
    case TenantCall::shut_down:
      tenant.shut_down();
      break;
    case TenantCall::power_off:
      tenant.power_off();
      break;
    case TenantCall::autostart:
      tenant.set_autostart();
      break;
    case TenantCall::undefine:
      tenant.undefine(request.paths);
      break;
    case TenantCall::fill_volume:
      volumes->write(request.text, request.offset_bytes,
                     read_piece(request.file, request.offset_bytes, request.size_bytes));
      break;
    case TenantCall::delete_volumes:
      tenant.delete_volumes(request.paths, "");
      break;
    case TenantCall::open_channel:
      port = hypervisor.open_channel(name, request.text);
      break;
  }
  return "";
}

}  // namespace requal
