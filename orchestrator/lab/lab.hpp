#pragma once
#include <string>

#include "orchestrator/validation/site.hpp"

namespace requal::lab {

inline constexpr int kMaxHosts = 256;

// For Site::attach: emulated devices for a lab host, and real ones for any other.
std::unique_ptr<Attachment> attach(const Host& host, const fs::path& host_dir);

// For Site::emulate. It takes after the lab's other hosts. Throws InputError if the lab is not up,
// so that only the owner of the state folder decides whether this machine runs VMs.
void emulate(Transaction& transaction, Host& host);

// Throws InputError if there is none of that name, or it is a real one.
Host lab_host(Transaction& transaction, const std::string& name);
Strings faults_of(const Host& host);

// Registers those of lab-1 to lab-`count` that are not there yet, and returns all their names.
Strings bring_up(const Site& site, int count, bool kvm);
// The fault stays until the host is healed. Returns true if it also struck a VM that is running.
bool inject(const Site& site, const std::string& name, const std::string& fault_name,
            Observer& observer);
void heal(const Site& site, const std::string& name, Observer& observer);
// Removes every lab host with its tickets and tenants, and returns their names. Run folders are
// kept.
Strings take_down(const Site& site, Observer& observer);

}  // namespace requal::lab
