#include "orchestrator/validation/vm/worker_client.hpp"

#include <csignal>

#include <fmt/format.h>
#include <sys/socket.h>

#include "harness/channel.hpp"
#include "platform/digest.hpp"
#include "platform/error.hpp"
#include "platform/locations.hpp"
#include "platform/process.hpp"

namespace requal {
namespace {

constexpr Seconds kStartLimit{30};
constexpr Seconds kRestartInterval{3};
constexpr Seconds kWorkerPoll{2};

void kill_peer(const LineStream& stream) {
  ucred peer{};
  socklen_t length = sizeof peer;
  if (getsockopt(stream.fd(), SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.pid > 0) {
    kill(peer.pid, SIGKILL);
  }
}

}  // namespace

fs::path short_path_to(const fs::path& host_dir) {
  return socket_dir() / content_id(fs::weakly_canonical(host_dir).string()).substr(0, 12);
}

fs::path open_host_dir(const fs::path& host_dir) {
  if (fs::create_directories(host_dir)) {
    fs::permissions(host_dir, fs::perms::owner_all);  // its socket makes VMs
  }
  fs::path link = short_path_to(host_dir);
  if (!fs::exists(link)) {
    std::error_code raced;
    for (const fs::path& other : list_folder(link.parent_path())) {
      if (!fs::exists(other, raced)) {
        fs::remove(other, raced);
      }
    }
    fs::create_directory_symlink(fs::canonical(host_dir), link, raced);
  }
  return link;
}

LineStream WorkerLink::connect() const {
  const fs::path folder = open_host_dir(worker_.host_dir);
  const fs::path log = worker_.host_dir / "worker.log";
  Deadline next_start(Seconds(0));
  for (const Deadline deadline(kStartLimit); !deadline.passed(); sleep_for(Seconds(0.005))) {
    if (UniqueFd socket = connect_unix(folder / kWorkerSocket)) {
      return LineStream(std::move(socket));
    }
    if (next_start.passed()) {  // one that finds the folder locked just ends
      std::error_code absent;
      if (fs::file_size(log, absent) > kMiB) {
        fs::remove(log, absent);
      }
      spawn_detached({worker_.programs_dir / "requal-worker", folder, worker_.uri}, log);
      next_start = Deadline(kRestartInterval);
    }
  }
  throw std::runtime_error("the host's worker did not start: " +
                           last_lines(read_attribute(log).value_or(""), 1));
}

WorkerReply WorkerLink::ask(LineStream& worker, const WorkerRequest& request, Seconds limit) const {
  const VmCall call = request.call;
  const Deadline deadline(limit);
  worker.send(encode(request), deadline);
  std::optional<std::string> line;
  do {
    line = worker.receive(Deadline(std::min(deadline.left(), kWorkerPoll)));
  } while (!line && !deadline.passed() &&
           (call == VmCall::create_paused || !stop_.stop_requested()));
  if (!line) {
    kill_peer(worker);
    throw TimeoutError(fmt::format("libvirt did not answer '{}' within {}", name_of(call),
                                   format_duration(limit)));
  }
  auto reply = decode<WorkerReply>(*line);
  if (reply.is_cut_off) {
    throw HostUnreachable(reply.error);
  }
  if (!reply.error.empty()) {
    throw std::runtime_error(reply.error);
  }
  return reply;
}

WorkerReply WorkerLink::call(const WorkerRequest& request, Seconds limit) {
  // A worker may be leaving just as we connect, or have been killed. Any call but making the VM is
  // safe to repeat.
  for (int tries_left = request.call == VmCall::create_paused ? 0 : 2;; --tries_left) {
    try {
      return ask(connection_ ? *connection_ : connection_.emplace(connect()), request, limit);
    } catch (const TimeoutError&) {
      connection_.reset();
      throw;
    } catch (const StreamClosed&) {
      connection_.reset();
      if (tries_left == 0) {
        throw std::runtime_error(
            fmt::format("the host's worker died during '{}'", name_of(request.call)));
      }
    }
  }
}

LineStream WorkerLink::open(const WorkerRequest& request, Seconds limit) const {
  LineStream channel = connect();
  ask(channel, request, limit);
  return channel;
}

TestVm::TestVm(WorkerAddress worker, std::string domain, int64_t fence, Seconds call_limit)
    : link_(std::move(worker)),
      domain_(std::move(domain)),
      fence_(fence),
      call_limit_(call_limit) {}

WorkerReply TestVm::call(VmCall call, const std::string& text, std::optional<Seconds> limit) {
  return link_.call({call, fence_, domain_, text}, limit.value_or(call_limit_));
}

Strings TestVm::other_domains() {
  Strings names = call(VmCall::list).host.domains;
  std::erase(names, domain_);
  return names;
}

fs::path TestVm::stage(const Volumes& volumes) {
  constexpr double kSlowestBytesPerS = 2e6;
  Seconds limit = call_limit_;
  for (const auto& [name, file] : volumes) {
    limit += Seconds(static_cast<double>(fs::file_size(file)) / kSlowestBytesPerS);
  }
  return call(VmCall::stage, encode(volumes), limit).text;
}

void TestVm::create_paused(const std::string& xml, Seconds limit) {
  call(VmCall::create_paused, xml, limit);
}

LineStream TestVm::open_channel() {
  return link_.open({VmCall::open_channel, fence_, domain_, kChannelName}, call_limit_);
}

LineStream TestVm::open_console() {
  return link_.open({VmCall::open_console, fence_, domain_}, call_limit_);
}

}  // namespace requal
