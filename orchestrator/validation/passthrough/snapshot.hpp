#pragma once
#include <memory>

#include "orchestrator/validation/passthrough/facts.hpp"
#include "platform/embedded.hpp"
#include "platform/process.hpp"

namespace requal {

EmbeddedFiles host_scripts();

// A copy of the files of a host's /sys and /proc that matter, so that the code which reads this
// machine reads another one too.
class Snapshot {
 public:
  // Of the host behind a libvirt URI: by SSH, unless it is this machine. Where that cannot be done,
  // it holds only what libvirt has said.
  Snapshot(const std::string& uri, const HostFacts& facts);
  // From a shell that takes the script on its standard input.
  Snapshot(Command shell, const HostFacts& facts);

  [[nodiscard]] const fs::path& root() const { return folder_->path(); }
  // Empty if the host's own files were read.
  [[nodiscard]] const std::string& why_partial() const { return why_partial_; }
  [[nodiscard]] bool is_whole() const { return why_partial_.empty(); }
  // Only root sees ACS, ATS, product data and other users' open files.
  [[nodiscard]] bool was_taken_by_root() const;
  [[nodiscard]] fs::path device(const std::string& address) const {
    return root() / "sys/bus/pci/devices" / address;
  }

 private:
  void unpack(const std::string& output) const;
  void make_up_from(const HostFacts& facts) const;

  std::unique_ptr<TempDir> folder_ = std::make_unique<TempDir>();
  std::string why_partial_;
};

// The command that gives a shell on the host behind a libvirt URI. Throws InputError.
Command shell_for(const std::string& uri);

}  // namespace requal
