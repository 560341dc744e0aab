#include "harness/agent/watch.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <thread>

#include <fmt/format.h>
#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/agent/folder.hpp"
#include "harness/agent/notices.hpp"
#include "harness/agent/relay.hpp"
#include "health/guests.hpp"
#include "health/metrics.hpp"
#include "health/watcher.hpp"
#include "platform/log_writer.hpp"

namespace requal::agent {
namespace {

using health::AgentReport;

constexpr Seconds kTick{1};
// A cascade's lines come together, and a flood must not keep the agent busy.
constexpr Seconds kTimeToSettle{0.25};
constexpr Seconds kFirstLooks{5};
constexpr Seconds kBetweenEventSaves{5};
constexpr Seconds kBetweenGuestLooks{10};
constexpr Seconds kBeforeRetry{5};

void remark(const std::string& text) { service_log().write("requal-agent: " + printable(text)); }

health::AgentState load_state(const AgentFolder& folder) {
  try {
    return folder.load();
  } catch (const JsonError& error) {
    remark(fmt::format("{}. It is now {}, and this boot's log is read from its start", error.what(),
                       folder.set_damaged_state_aside().string()));
    return {};
  }
}

// Changes with each event, and with each episode that begins or ends.
Strings marks_of(const health::Ledger& ledger) {
  Strings marks;
  marks.reserve(ledger.episodes.size());
  for (const health::Episode& each : ledger.episodes) {
    marks.push_back(
        fmt::format("{} {} {}", each.number, each.ended_ms, each.is_condition ? 0 : each.count));
  }
  return marks;
}

// Loading, options and the catalog touch megabytes of code that never runs again. What is still
// needed is mapped again as it is used.
void let_go_of_start_up_pages() {
  malloc_trim(0);
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void*) {
        const auto page_bytes = static_cast<uintptr_t>(getpagesize());
        for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
          const uintptr_t start = library->dlpi_addr + segment.p_vaddr;
          if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0 &&
              start % page_bytes == 0) {
            madvise(std::bit_cast<void*>(start), segment.p_filesz / page_bytes * page_bytes,
                    MADV_DONTNEED);
          }
        }
        return 0;
      },
      nullptr);
}

class Agent {
 public:
  Agent(WatchOrder order, AgentFolder folder)
      : order_(std::move(order)),
        folder_(std::move(folder)),
        state_(load_state(folder_)),
        sender_(order_.server         ? http_sender(*order_.server)
                : order_.uses_channel ? channel_sender(order_.root)
                                      : ReportSender()),
        relay_(order_.name, order_.server),
        watcher_(order_.sources, order_.catalog, order_.root, state_.ledger) {
    state_.ledger.move_to(health::read_machine_time(order_.root), order_.catalog);
    note_ended(
        order_.name,
        standing_alerts(state_.ledger.episodes, order_.side, order_.catalog, state_.ledger.now_ms),
        state_.announced);
    state_.name = order_.name;
    state_.side = order_.side;
    watcher_.edit([&](health::Ledger& ledger) { ledger.keep_to(order_.sources); });
  }

  void run(const std::stop_token& stop) {
    watcher_.await_looks(Deadline(kFirstLooks), stop);
    look_for_guests();
    step(stop);
    std::optional<HttpServer> metrics;
    if (order_.metrics_listener) {
      metrics.emplace(std::move(order_.metrics_listener), std::bind_front(&Agent::answer, this));
    }
    let_go_of_start_up_pages();
    while (!stop.stop_requested()) {
      const bool has_signals = watcher_.await_signals(Deadline(kTick), stop);
      const bool has_guest_news = look_for_guests();
      const auto requests = folder_.requests();
      for (const auto& [file, request] : requests) {
        watcher_.edit(std::bind_front(&Agent::obey, this, request));
      }
      if (has_signals || has_guest_news || !requests.empty() || next_report_.passed() ||
          (is_unsaved_ && next_event_save_.passed())) {
        sleep_for(kTimeToSettle, stop);
        step(stop);
      }
      for (std::error_code absent; const auto& [file, request] : requests) {
        fs::remove(file, absent);
      }
    }
    next_save_ = Deadline(Seconds(0));
    step(stop);
    if (const int64_t lost = output_.dropped_lines(); lost > 0) {
      throw std::runtime_error(
          fmt::format("{} lines could not be written to standard output", lost));
    }
  }

 private:
  void obey(const ClearRequest& request, health::Ledger& ledger) {
    clear_alerts(ledger, state_.board, request, order_.catalog);
  }

  // libvirt puts a file there as a VM starts.
  bool has_guests_folder_changed() {
    std::error_code absent;
    const fs::file_time_type written = fs::last_write_time(order_.guests_folder, absent);
    return std::exchange(guests_folder_written_, written) != written;
  }

  bool look_for_guests() {
    bool has_news = false;
    if (order_.side == health::Side::host &&
        (has_guests_folder_changed() || next_guest_look_.passed())) {
      std::vector<health::Guest> found = health::read_guests(order_.root, order_.guests_folder);
      has_news = std::exchange(guests_, found) != found;
      relay_.listen_to(guests_);
      next_guest_look_ = Deadline(kBetweenGuestLooks);
    }
    for (auto& [name, report] : relay_.take_reports()) {
      state_.board.accept(std::move(report), order_.catalog, unix_now_ms());
      has_news = true;
    }
    std::erase_if(state_.board.reports, [&](const auto& each) {
      return std::ranges::count(guests_, each.first, &health::Guest::name) == 0;
    });
    return has_news;
  }

  // What is printed or sent was saved first, so that no restart says it again.
  void step(const std::stop_token& stop) {
    state_.ledger = watcher_.ledger();
    AgentReport report = report_of(state_.ledger);
    report.name = order_.name;
    report.side = order_.side;
    report.guests = guests_;
    std::ranges::copy(own_troubles(), std::back_inserter(report.blind_spots));
    const NodesHealth nodes = health_of_nodes(report);
    const std::vector<Notice> notices = notices_for(nodes, state_.announced);
    const Strings marks = marks_of(state_.ledger);
    const bool has_changed = std::exchange(marks_, marks) != marks || !notices.empty();
    is_unsaved_ = is_unsaved_ || has_changed;
    if (!notices.empty() || next_save_.passed() || (is_unsaved_ && next_event_save_.passed())) {
      save();
    }
    for (const Notice& notice : notices) {
      output_.write(line_of(notice, report.sent_ms, order_.prints_json));
    }
    publish(report, nodes);
    if (!stop.stop_requested() &&
        (next_report_.passed() || (!notices.empty() && delivery_trouble_.empty()))) {
      deliver(report, stop);
    }
  }

  [[nodiscard]] std::vector<health::BlindSpot> own_troubles() const {
    std::vector<health::BlindSpot> spots;
    if (!saving_trouble_.empty()) {
      spots.push_back({"state", "", saving_trouble_});
    }
    return spots;
  }

  [[nodiscard]] NodesHealth health_of_nodes(const AgentReport& report) const {
    health::Board board = state_.board;
    board.accept(report, order_.catalog, report.sent_ms);
    NodesHealth nodes{{report.name, board.health_of(report.name, order_.catalog, report.sent_ms)}};
    for (const health::Guest& guest : guests_) {
      health::NodeHealth health = board.health_of(guest.name, order_.catalog, report.sent_ms);
      // The host's own are said of the host, and a guest may report by another way.
      std::erase_if(health.blind_spots, [&](const health::BlindSpot& spot) {
        return spot.source.starts_with("host ") || !board.reports.contains(guest.name);
      });
      nodes.try_emplace(guest.name, std::move(health));
    }
    return nodes;
  }

  // A filesystem that has gone read-only is among the things to report, so the agent goes on.
  void save() {
    try {
      folder_.save(state_);
      saving_trouble_.clear();
    } catch (const std::system_error& error) {
      saving_trouble_ = printable(error.what(), 300);
    }
    is_unsaved_ = false;
    next_event_save_ = Deadline(kBetweenEventSaves);
    next_save_ = Deadline(health::kLongestUnsaved - 2 * health::kHeartbeat);
  }

  void deliver(const AgentReport& report, const std::stop_token& stop) {
    std::string trouble;
    try {
      if (sender_) {
        sender_(report, stop);
      }
      watcher_.edit([&](health::Ledger& ledger) { note_delivered(ledger, report); });
    } catch (const std::runtime_error& error) {
      trouble = error.what();
    }
    if (trouble.empty() != delivery_trouble_.empty() && !stop.stop_requested()) {
      remark(trouble.empty() ? "reports are being taken again"
                             : "reports are kept until they can be sent: " + trouble);
    }
    delivery_trouble_ = trouble;
    next_report_ = Deadline(trouble.empty() ? health::kHeartbeat : kBeforeRetry);
  }

  void publish(const AgentReport& report, const NodesHealth& nodes) {
    MetricsPage page;
    add_metrics(page, report);
    for (const auto& [name, guest_report] : state_.board.reports) {
      add_metrics(page, guest_report);
    }
    for (const auto& [name, health] : nodes) {
      add_metrics(page, name, health);
    }
    if (sender_) {
      page.add({"requal_agent_delivering", "Whether the last report was taken"},
               {{"node", report.name}}, delivery_trouble_.empty() ? 1 : 0);
    }
    const std::scoped_lock lock(mutex_);
    metrics_ = page.text();
  }

  HttpResponse answer(const HttpRequest& request) {
    if (request.method != "GET" ||
        request.target.substr(0, request.target.find('?')) != "/metrics") {
      return {404, {{"content-type", "text/plain"}}, "Only GET /metrics is served here.\n"};
    }
    const std::scoped_lock lock(mutex_);
    return {200, {{"content-type", MetricsPage::kContentType}}, metrics_};
  }

  WatchOrder order_;
  AgentFolder folder_;
  health::AgentState state_;
  ReportSender sender_;
  LogWriter output_{STDOUT_FILENO};  // a reader that stalls must not stop the reports
  Relay relay_;
  health::Watcher watcher_;
  std::vector<health::Guest> guests_;
  fs::file_time_type guests_folder_written_;
  Strings marks_;
  bool is_unsaved_ = false;
  std::string saving_trouble_;
  std::string delivery_trouble_;
  Deadline next_guest_look_{Seconds(0)};
  Deadline next_report_{Seconds(0)};
  Deadline next_save_{Seconds(0)};
  Deadline next_event_save_{Seconds(0)};
  std::mutex mutex_;  // guards metrics_
  std::string metrics_;
};

}  // namespace

void watch(WatchOrder order, const std::stop_token& stop) {
  const AgentFolder folder(order.folder);
  UniqueFd lock;
  try {
    if (lock = folder.try_lock(); !lock) {
      throw InputError("another agent keeps its state in " + order.folder.string());
    }
  } catch (const std::system_error& error) {
    // After a restart on a filesystem that has gone read-only, that is still to be reported.
    if (error.code() != std::errc::read_only_file_system) {
      throw InputError(fmt::format("cannot keep a state in {}: {}; run as root, or give --state",
                                   order.folder.string(), error.code().message()));
    }
  }
  remark(fmt::format("watching the {} {}, with its state in {}", name_of(order.side), order.name,
                     order.folder.string()));
  std::jthread fabric_reporter;
  if (order.server && order.fabric.subnets + order.fabric.own_ports > Seconds(0)) {
    fabric_reporter = std::jthread([schedule = order.fabric, server = *order.server,
                                    root = order.root](const std::stop_token& over) {
      report_fabric(schedule, server, root, remark, over);
    });
  }
  Agent(std::move(order), folder).run(stop);
}

}  // namespace requal::agent
