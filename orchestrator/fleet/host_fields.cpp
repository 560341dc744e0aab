#include "orchestrator/fleet/host_fields.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <re2/re2.h>

#include "orchestrator/store/names.hpp"
#include "orchestrator/validation/documents.hpp"
#include "orchestrator/validation/parts/fields.hpp"
#include "orchestrator/validation/passthrough/snapshot.hpp"
#include "platform/error.hpp"

namespace requal {
namespace {

constexpr size_t kMostUriBytes = 2000;

// By its spelling alone: a lookup could stall the writer's turn, and give another answer later.
bool spells_this_machine(std::string machine) {
  if (machine.starts_with('[')) {
    in6_addr address{};
    return inet_pton(AF_INET6, machine.substr(1, machine.size() - 2).c_str(), &address) != 1 ||
           IN6_IS_ADDR_LOOPBACK(&address) || IN6_IS_ADDR_UNSPECIFIED(&address) ||
           IN6_IS_ADDR_V4MAPPED(&address);
  }
  machine = lower(machine.substr(0, machine.find_last_not_of('.') + 1));
  // As SSH does, this reads 127.1 and 2130706433.
  if (in_addr address{}; inet_aton(machine.c_str(), &address) != 0) {
    const uint32_t network = ntohl(address.s_addr) >> IN_CLASSA_NSHIFT;
    return network == IN_LOOPBACKNET || network == 0;
  }
  const auto first_label = [](const std::string& name) { return name.substr(0, name.find('.')); };
  return machine.ends_with(".localhost") ||
         first_label(machine) == first_label(lower(this_host_name())) ||
         is_one_of(machine, {"localhost", "localhost.localdomain", "localhost4", "localhost6",
                             "ip6-localhost", "ip6-loopback"});
}

void expect_libvirt_uri(const std::string& uri) {
  if (!(uri.starts_with("qemu:") || uri.starts_with("qemu+")) || !contains(uri, "://") ||
      printable(uri, kMostUriBytes) != uri) {
    throw InputError(
        fmt::format("'{}' is no libvirt URI such as qemu+ssh://HOST/system", printable(uri, 100)));
  }
  static_cast<void>(shell_for(uri));
}

}  // namespace

void expect_remote_uri(const std::string& uri) {
  static const RE2 kRemote(R"(qemu(?:\+(?:ssh|libssh|libssh2|tls|tcp))?://(?:\w[\w.-]*@)?)"
                           R"(([[:alnum:]][\w.-]*|\[[[:xdigit:]:.]+\])(?::\d{1,5})?/system)");
  if (std::string machine;
      !RE2::FullMatch(uri, kRemote, &machine) || spells_this_machine(machine)) {
    throw InputError(fmt::format(
        "with a token, a URI is qemu+ssh://[USER@]HOST[:PORT]/system or qemu+tls://HOST/system, of "
        "another machine than the server's and with no parameters. Give '{}' on the server's "
        "machine, with no token",
        printable(uri, 100)));
  }
}

std::string HostChecker::profile_reference(const std::string& given) {
  if (given.empty()) {
    throw InputError("the profile is empty");
  }
  if (const auto known = references_.find(given); known != references_.end()) {
    return known->second;
  }
  std::error_code ignored;
  const bool is_file = may_name_files_ && !folder_.empty() &&
                       !built_in_profiles().contains(lower(given)) &&
                       fs::exists(folder_ / given, ignored);
  const Profile profile = profile_named(transaction_, is_file ? (folder_ / given).string() : given,
                                        catalog_, may_name_files_);
  return references_[given] = profile.reference;
}

Host HostChecker::with_fields(Host host, const HostFields& fields) {
  // Or "Training" would be a pool of its own, which asks less of its hosts than "training".
  if (const std::string pool = lower(fields.pool.value_or(host.pool)); pool != host.pool) {
    host.pool = pool.empty() ? Host().pool : pool;
    expect_name("pool", host.pool);
  }
  if (const std::string rack = fields.rack.value_or(host.rack);
      std::exchange(host.rack, rack) != rack && !rack.empty()) {
    expect_name("rack", rack);
  }
  if (fields.serial) {
    host.serial = is_real_serial(*fields.serial) ? parse_serial(*fields.serial) : "";
  }
  if (const std::string uri = fields.uri.value_or(host.uri);
      std::exchange(host.uri, uri) != uri && !uri.empty()) {
    expect_libvirt_uri(uri);
    if (!may_name_files_) {
      expect_remote_uri(uri);
    }
  }
  if (const std::string profile = fields.profile.value_or(host.profile);
      profile != host.profile || profile.empty()) {
    host.profile = profile_reference(profile);
  }
  return host;
}

}  // namespace requal
