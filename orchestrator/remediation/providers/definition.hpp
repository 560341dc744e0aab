#pragma once
// A tenant's domain as libvirt defines it, and the changes that an action makes to that.
#include <map>

#include <pugixml.hpp>

#include "orchestrator/validation/passthrough/facts.hpp"
#include "platform/described.hpp"
#include "platform/text.hpp"

namespace requal::providers {

// A copy on a new host is `waiting` until the old VM has been seen to be off.
BOOST_DEFINE_ENUM_CLASS(Stage, waiting, starting, done)

// How far the last action got. It is kept in the definition, so that both change in one step.
struct Progress {
  std::string key;
  Stage stage = Stage::done;
  std::string root_disk;  // to be grown at the first start
  uint64_t root_bytes = 0;
  bool autostarts = false;
  // To be deleted once the node is in service: those of this host, and by host those of others.
  Strings old_volumes;
  std::map<std::string, Strings> left_volumes;
  Strings done_keys;  // the latest few

  [[nodiscard]] bool has_done(const std::string& action) const {
    return is_one_of(action, done_keys);
  }
};
BOOST_DESCRIBE_STRUCT(Progress, (),
                      (key, stage, root_disk, root_bytes, autostarts, old_volumes, left_volumes,
                       done_keys))

enum class DiskRole {
  root,
  data,     // any other of the host that it alone writes
  seed,     // cloud-init's
  shared,   // of the host, and read-only or shareable
  network,  // outlives the node
  medium,   // in a CD drive, such as an earlier seed
};

struct Disk {
  std::string name;  // vda
  DiskRole role = DiskRole::data;
  bool is_encrypted = false;
  bool is_read_only = false;

  [[nodiscard]] bool is_own() const { return role <= DiskRole::seed; }
};

class Definition {
 public:
  // Throws std::runtime_error if it is no domain.
  explicit Definition(const std::string& xml);
  [[nodiscard]] std::string xml() const;

  [[nodiscard]] Progress progress() const;
  void set_progress(const Progress& progress);

  [[nodiscard]] std::vector<Disk> disks() const;
  void set_disk(const std::string& name, const std::string& path, const std::string& format);
  // Takes out every CD drive too, since cloud-init could not choose between two seeds.
  void set_seed(const std::string& path);

  // The host's PCI devices that it has. Throws remediation::PermanentError if it has any other
  // device of the host, for which no other host can be told to have a match.
  [[nodiscard]] Strings host_devices() const;
  // libvirt is told to detach each one that the new host has not bound to VFIO by itself.
  void replace_host_devices(const std::map<std::string, std::string>& new_by_old,
                            const HostFacts& new_host);

 private:
  [[nodiscard]] pugi::xml_node devices() const {
    return document_.child("domain").child("devices");
  }
  [[nodiscard]] pugi::xml_node disk_named(const std::string& name) const;

  pugi::xml_document document_;
};

}  // namespace requal::providers
