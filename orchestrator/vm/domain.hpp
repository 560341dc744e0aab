#pragma once
#include <string>

#include "platform/file.hpp"
#include "platform/text.hpp"

namespace requal {

struct DomainSpec {
  std::string name;
  bool kvm = true;
  int cpus = 1;
  double memory_bytes = 0;
  fs::path kernel;
  fs::path initramfs;
  fs::path root_disk;
  fs::path console_log;
  Strings kernel_arguments;
  Strings qemu_arguments;  // for devices that libvirt has no words for
};

// A test VM has no network but what its attachment adds, and ends rather than reboots.
std::string domain_xml(const DomainSpec& spec);

}  // namespace requal
