#include "orchestrator/server/roster.hpp"

#include <fmt/format.h>

namespace requal::server {
namespace {

void tell_of(Transaction& store, const ServerEntry& server, const std::string& type,
             const std::string& what) {
  if (RosterBook(store).is_shared()) {
    const std::string text = fmt::format("server {} at {} on {} {}", server.id, server.url,
                                         server.process.machine, what);
    store.add_event({.at_ms = unix_now_ms(),
                     .type = type,
                     .actor = "requal",
                     .text = text,
                     .data = json::object{{"server", server.id}, {"url", server.url}}});
    log_line(text);
  }
}

// A lease moves from a live server only by that server's own doing. The site's never does, since
// validations would be cut short.
void share_out(RosterBook& book, const ServerEntry& self, const std::vector<ServerEntry>& others,
               const Roster::IsBusy& is_busy) {
  std::map<std::string, std::string> holders;
  std::map<std::string, int> loads;
  for (const WorkLease& lease : book.leases()) {
    holders[lease.work] = lease.server;
    ++loads[lease.server];
  }
  for (const std::string& work : self.work) {
    std::string idlest = self.id;
    for (const ServerEntry& other : others) {
      if (loads[other.id] < loads[idlest] && is_one_of(work, other.work)) {
        idlest = other.id;
      }
    }
    const std::string& holder = holders[work];
    if (holder.empty() || (holder == self.id && loads[idlest] + 2 <= loads[self.id] &&
                           work != work_of("") && !is_busy(work))) {
      book.grant(work, idlest);
      --loads[holder];
      ++loads[idlest];
    }
  }
}

}  // namespace

Roster::Roster(Core& core, const Settings& settings, const std::string& url)
    : core_(core),
      self_{.id = random_hex(4),
            .url = url,
            .process = this_process(),
            .work = {work_of("")},
            .takeover_ms = static_cast<int64_t>(settings.takeover.count() * 1000),
            .started_ms = unix_now_ms()} {
  for (const auto& [name, cluster] : settings.clusters) {
    self_.work.push_back(work_of(name));
  }
}

std::vector<WorkLease> Roster::answer_roll(const IsBusy& is_busy) {
  std::vector<WorkLease> own;
  int64_t now_ms = 0;
  core_.write([&](Turn& turn) {
    RosterBook book(turn.store);
    now_ms = book.now_ms();
    // Whatever kept this server from the database may have kept the others from it too.
    if (self_.heard_ms != 0 && now_ms - self_.heard_ms > self_.takeover_ms / 2) {
      resumed_ms_ = now_ms;
    }
    const std::vector<ServerEntry> others = strike_off_the_dead(turn.store, now_ms);
    ServerEntry entry = self_;
    entry.heard_ms = now_ms;
    book.save_server(entry);
    share_out(book, self_, others, is_busy);
    own = book.leases();
  });
  self_.heard_ms = now_ms;
  std::erase_if(own, [&](const WorkLease& lease) { return lease.server != self_.id; });
  return own;
}

std::vector<ServerEntry> Roster::strike_off_the_dead(Transaction& store, int64_t now_ms) {
  RosterBook book(store);
  std::vector<ServerEntry> others = book.servers();
  if (std::erase_if(others, [&](const ServerEntry& each) { return each.id == self_.id; }) == 0) {
    tell_of(store, self_, "server.joined", self_.heard_ms == 0 ? "has started" : "is back");
  }
  std::erase_if(others, [&](const ServerEntry& other) {
    // With SQLite, the lock on the state folder proves it.
    const bool is_dead = !book.is_shared() || is_known_dead(other.process);
    const int64_t silence_ms = now_ms - other.heard_ms;
    if (is_dead || std::min(silence_ms, now_ms - resumed_ms_) > other.takeover_ms) {
      book.remove_server(other.id);
      tell_of(
          store, other, "server.lost",
          (is_dead ? "has died"
                   : "was silent for " + format_duration(std::chrono::milliseconds(silence_ms))) +
              ", and its work is taken over");
    }
    return is_dead || silence_ms > other.takeover_ms / 2;
  });
  return others;
}

void Roster::leave() {
  core_.write([&](Turn& turn) {
    RosterBook(turn.store).remove_server(self_.id);
    tell_of(turn.store, self_, "server.left", "has stopped");
  });
}

}  // namespace requal::server
