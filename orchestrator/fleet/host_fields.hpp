#pragma once
// What a caller may say of a host.
#include "harness/catalog.hpp"
#include "orchestrator/store/store.hpp"

namespace requal {

// One that is not given stays as it is.
struct HostFields {
  std::optional<std::string> profile;
  std::optional<std::string> uri;
  std::optional<std::string> pool;
  std::optional<std::string> rack;
  std::optional<std::string> serial;  // that its chassis should have
};
BOOST_DESCRIBE_STRUCT(HostFields, (), (profile, uri, pool, rack, serial))

// A libvirt URI can name programs, keys and sockets, and this machine's own hypervisor. Throws
// InputError unless it names another machine, a user and a port, and nothing else.
void expect_remote_uri(const std::string& uri);

// Profiles are read once each, so a long list stays quick.
class HostChecker {
 public:
  // Only with `may_name_files` may a profile be a path, which is then taken from `folder`, or a URI
  // be more than expect_remote_uri() allows.
  HostChecker(Transaction& transaction, Catalog catalog, bool may_name_files, fs::path folder = {})
      : transaction_(transaction),
        catalog_(std::move(catalog)),
        may_name_files_(may_name_files),
        folder_(std::move(folder)) {}

  // Returns the host with those fields, as they are stored. What does not change is not checked, so
  // that anyone can import an export. Throws InputError.
  Host with_fields(Host host, const HostFields& fields);

 private:
  std::string profile_reference(const std::string& given);

  Transaction& transaction_;
  Catalog catalog_;
  bool may_name_files_;
  fs::path folder_;
  std::map<std::string, std::string> references_;
};

}  // namespace requal
