#pragma once
#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <libvirt/libvirt.h>

#include "orchestrator/validation/vm/worker/endings.hpp"
#include "orchestrator/validation/vm/worker_protocol.hpp"
#include "platform/file.hpp"

namespace requal {

// Throws std::runtime_error in libvirt's words.
void expect_libvirt(bool succeeded);
// Takes over a string that libvirt allocated. Null is an error.
std::string take_text(char* text);
// Takes over a list that libvirt allocated.
template <class Item>
auto take_list(Item** list, int count, int (*release)(Item*)) {
  expect_libvirt(count >= 0);
  std::vector<std::unique_ptr<Item, int (*)(Item*)>> items;
  for (Item* item : std::span(list, count)) {
    items.emplace_back(item, release);
  }
  std::free(static_cast<void*>(list));
  return items;
}

// A guest's virtio-serial port, or its console. Neither call blocks.
class GuestPort {
 public:
  explicit GuestPort(virStreamPtr stream);
  // Nothing once the port is closed.
  std::optional<std::string> receive();
  // How many bytes were taken; nothing once the port is closed.
  std::optional<size_t> send(std::string_view bytes);

 private:
  std::unique_ptr<virStream, void (*)(virStreamPtr)> stream_;
};

// A libvirt connection. Any call can block for ever, so only a host's worker has one. Failures are
// thrown as std::runtime_error in libvirt's words.
class Hypervisor {
 public:
  // An empty `uri` is the embedded driver, which keeps its state in `folder`.
  Hypervisor(const std::string& uri, const fs::path& folder);

  [[nodiscard]] virConnectPtr connection() const { return connection_.get(); }
  [[nodiscard]] bool is_connected() const { return virConnectIsAlive(connection()) == 1; }

  // Those that are shut off too.
  Strings domains();
  Strings devices();
  HostReport inspect();
  // Gives a PCI device back to the host's own driver.
  void reattach(const std::string& address);
  void create_paused(const std::string& xml);
  void resume(const std::string& name);
  void suspend(const std::string& name);
  // Does nothing if there is no such domain.
  void destroy(const std::string& name);
  VmState state(const std::string& name);
  bool was_stopped_on_purpose(const std::string& name);
  void monitor(const std::string& name, const std::string& command);
  GuestPort open_channel(const std::string& name, const std::string& channel);
  GuestPort open_console(const std::string& name);

  using Domain = std::unique_ptr<virDomain, int (*)(virDomainPtr)>;
  // Empty if there is no such domain.
  Domain find(const std::string& name);
  Domain get(const std::string& name);

 private:
  using Connection = std::unique_ptr<virConnect, int (*)(virConnectPtr)>;

  static Connection open(const std::string& uri);
  // `attach` joins a new stream to something of the domain's, and returns libvirt's status.
  GuestPort open_port(const std::string& name,
                      const std::function<int(virDomainPtr, virStreamPtr)>& attach);

  Connection connection_;
  Endings endings_;
};

}  // namespace requal
