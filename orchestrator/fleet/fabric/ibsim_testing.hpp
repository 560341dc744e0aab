#pragma once
// For tests only: a fabric in ibsim, routed by the real opensm.
#include <fcntl.h>
#include <unistd.h>

#include "health/fabric/findings.hpp"
#include "orchestrator/server/api/testing.hpp"

namespace requal::fabric {

// Pods of hosts, with a leaf for each rail and a cable from each leaf to each spine.
class RailCabling {
 public:
  struct Wire {
    std::string from;
    int from_port = 0;
    std::string to;
    int to_port = 0;
    std::string options;  // as ibsim takes them
  };

  RailCabling(int host_count, int rail_count, int pod = 32) : hosts(host_count), rails(rail_count) {
    for (int host = 0; host < hosts; ++host) {
      for (int rail = 0; rail < rails; ++rail) {
        wires.push_back({hca(host, rail), 1, fmt::format("leaf{}", (host / pod * rails) + rail),
                         (host % pod) + 1});
      }
    }
    for (int leaf = 0; leaf < hosts / pod * rails; ++leaf) {
      for (int spine = 0; spine < pod; ++spine) {
        wires.push_back({fmt::format("leaf{}", leaf), pod + spine + 1,
                         fmt::format("spine{}", spine), leaf + 1});
      }
    }
  }

  static std::string host_name(int host) { return fmt::format("gpu{:03}", host); }
  static std::string hca(int host, int rail) {
    return fmt::format("{} mlx5_{}", host_name(host), rail);
  }
  // Its port's is one more.
  static uint64_t guid_of(int host, int rail) {
    return 0x0002c90300000000 + (0x100L * (host + 1)) + (2L * rail);
  }

  Wire& at(const std::string& node, int port = 1) {
    return *std::ranges::find_if(
        wires, [&](const Wire& wire) { return wire.from == node && wire.from_port == port; });
  }
  void swap(const std::string& one, const std::string& other) {
    Wire& first = at(one);
    Wire& second = at(other);
    std::swap(first.from, second.from);
  }

  [[nodiscard]] std::string net_file() const {
    std::map<std::string, std::string> ports;
    for (const Wire& it : wires) {
      const std::string options = it.options.empty() ? "w=4" : it.options;
      ports[it.from] +=
          fmt::format("[{}] \"{}\"[{}] {}\n", it.from_port, it.to, it.to_port, options);
      ports[it.to] +=
          fmt::format("[{}] \"{}\"[{}] {}\n", it.to_port, it.from, it.from_port, options);
    }
    std::string text;
    for (int port = 0; port < hosts * rails; ++port) {
      if (const auto own = ports.extract(hca(port / rails, port % rails))) {
        text += fmt::format("caguid={:#x}\nHca 1 \"{}\"\n{}\n", guid_of(port / rails, port % rails),
                            own.key(), own.mapped());
      }
    }
    for (const auto& [name, lines] : ports) {
      text += fmt::format("Switch 64 \"{}\"\n{}\n", name, lines);
    }
    return text;
  }
  [[nodiscard]] std::string plan() const {
    std::string text = "from,from_port,to,to_port\n";
    for (const Wire& it : wires) {
      text += fmt::format("{},{},{},{}\n", it.from, it.from_port, it.to, it.to_port);
    }
    return text;
  }

  int hosts;
  int rails;
  std::vector<Wire> wires;
};

// Each as "code: one end | the other".
inline Strings named(const Answer& answer) {
  Strings lines;
  for (const Finding& finding : from_json<std::vector<Finding>>(answer.list("findings"))) {
    Strings ends;
    std::ranges::transform(finding.ends, std::back_inserter(ends),
                           [](const End& end) { return describe(end); });
    lines.push_back(finding.code + ": " + join(ends, " | "));
  }
  std::ranges::sort(lines);
  return lines;
}

class IbsimTest : public ServerTest {
 protected:
  void start_fabric(const RailCabling& cabling) {
    simulator_.reset();
    fs::remove(*this / "ibsim.log");
    socket_ = fmt::format("requal-{}-{}", getpid(), unix_now_ms());
    // It ends with its standard input, so that is a pipe that it holds open itself.
    simulator_ =
        std::make_unique<LoggedDaemon>(Strings{"sh", "-c",
                                               "rm -f console; mkfifo console; "
                                               "exec stdbuf -oL ibsim -s -N 4096 \"$0\" <>console",
                                               write("fabric.net", cabling.net_file())},
                                       *this / "ibsim.log", Strings{"IBSIM_SOCKNAME=" + socket_});
    simulator_->await([&] { return contains(slurp(*this / "ibsim.log"), "simulator ready"); });
  }
  void tell_simulator(const std::string& line) {
    const std::string mark = fmt::format("# done {}.", ++lines_told_);
    for (const std::string& each : {line, mark}) {
      const size_t before = slurp(*this / "ibsim.log").size();
      write_all(open_file(*this / "console", O_WRONLY).get(), each + "\n", "console");
      simulator_->await([&] { return slurp(*this / "ibsim.log").size() > before; });
    }
    simulator_->await([&] { return contains(slurp(*this / "ibsim.log"), mark); });
  }
  void set_counter(const std::string& node, int port, const std::string& counter, int count) {
    tell_simulator(
        fmt::format("PerformanceSet \"{}\"[{}] PortCounters.{}={}", node, port, counter, count));
  }
  void route(const std::string& engine = "minhop") const {
    output_of({"opensm", "-o", "-R", engine, "-f", *this / "opensm.log"});
  }

  [[nodiscard]] Command on_fabric(Command plain) const {
    plain.argv.front() = find_program(plain.argv.front()).value_or(plain.argv.front());
    plain.argv.insert(plain.argv.begin(), "ibsim-run");
    plain.environment.insert(
        plain.environment.end(),
        {"IBSIM_SOCKNAME=" + socket_, "SIM_HOST=" + RailCabling::hca(0, 0),
         "OSM_TMP_DIR=" + path().string(), "OSM_CACHE_DIR=" + path().string()});
    plain.folder = path();
    return plain;
  }
  std::string output_of(const Strings& argv) const {
    return run_process(on_fabric({.argv = argv}), kLimit).out;
  }
  Answer scan(Strings options = {}) const {
    options.insert(options.begin(), {"fabric", "scan", "--json", "--sysroot", path()});
    Process process(on_fabric(command(options)));
    return finish(process);
  }

  // As if each had had a run.
  void add_hosts(const RailCabling& cabling) const {
    Store opened = store();
    Transaction transaction = opened.write();
    for (int number = 0; number < cabling.hosts; ++number) {
      Host host{.name = RailCabling::host_name(number), .profile = "lab"};
      for (int rail = 0; rail < cabling.rails; ++rail) {
        const uint64_t guid = RailCabling::guid_of(number, rail) + 1;
        host.last_seen.push_back(
            {.kind = PartKind::hca,
             .name = fmt::format("mlx5_{}", rail),
             .position = FakeMachine::address(rail),
             .port_guid =
                 fmt::format("0002:c903:{:04x}:{:04x}", (guid >> 16U) & 0xffffU, guid & 0xffffU)});
      }
      transaction.save_host(host);
    }
    transaction.commit();
  }

 private:
  std::string socket_;
  int lines_told_ = 0;
  std::unique_ptr<LoggedDaemon> simulator_;
};

}  // namespace requal::fabric
