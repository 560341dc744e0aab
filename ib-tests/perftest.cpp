#include "ib-tests/perftest.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <infiniband/verbs.h>

#include "platform/error.hpp"
#include "platform/process.hpp"
#include "platform/tcp.hpp"

namespace requal::ib {
namespace {

constexpr const char* kLoopback = "127.0.0.1";
constexpr int kMaxTries = 4;

std::optional<PerftestResult> first_row(const std::string& output) {
  for (const outputs::PerftestRun& run : outputs::parse_perftest(output)) {
    if (!run.rows.empty()) {
      return run.rows.front();
    }
  }
  return std::nullopt;
}

// Empty if there was none. Looped back, a message that never arrives points at a busy machine.
std::string transport_failure(const ProcessResult& client, const ProcessResult& server,
                              bool crosses_a_cable) {
  if (const auto status = outputs::failed_status(client.err); status && blames_hardware(*status)) {
    return ibv_wc_status_str(static_cast<ibv_wc_status>(*status));
  }
  // On RoCE, this is where the far end's Ethernet address is asked for.
  if (crosses_a_cable && contains(client.err + server.err, " to RTR")) {
    return "the far end does not answer on this rail";
  }
  const bool is_empty = std::ranges::any_of(split(client.out, "\r\n"), [](const std::string& line) {
    const Strings words = split(line, " \t");
    return words.size() == 5 && parse_number(words[0]) && words[1] == "0";
  });
  return crosses_a_cable && client.succeeded() && is_empty ? "no message arrived in its time" : "";
}

int free_tcp_port() { return port_of(listen_tcp({kLoopback, 0})); }

// The client connects once, and a probe of ours would use up the server's only accept.
void await_listening(const Process& server, int port, const Deadline& deadline) {
  const std::string listening = fmt::format(":{:04X} 00000000:0000 0A", port);
  while (!server.has_exited() && !deadline.passed() &&
         !contains(read_attribute("/proc/net/tcp").value_or(""), listening)) {
    sleep_for(Seconds(0.02));
  }
}

Command end_of(Strings argv, int port, const Strings& last) {
  argv.insert(argv.end(), {"-p", std::to_string(port)});
  argv.insert(argv.end(), last.begin(), last.end());
  return {.argv = argv, .max_output_bytes = 256 * kKiB};
}

// Before release 23.07 a server listens on every address. The --source_ip that its help offers is
// read as the option for raw Ethernet, which binds nothing and refuses a host's name.
Command server_of(const Strings& argv, int port, const std::string& host,
                  const Deadline& deadline) {
  const std::string option = "--bind_source_ip";
  return end_of(argv, port,
                contains(perftest_help(argv.front(), deadline), option)
                    ? Strings{option + "=" + host}
                    : Strings{});
}

// Only the client's figures are used. The server is given a moment to say what went wrong.
ProcessResult finish_server(Process& server, const ProcessResult& client) {
  return server.wait(Deadline(Seconds(client.succeeded() ? 0 : 1)));
}

}  // namespace

std::string perftest_help(const std::string& tool, const Deadline& deadline) {
  return run_process({.argv = {tool, "--help"}}, deadline.left()).out;
}

Ends looped_back() {
  return [](const Strings& argv, const Deadline& deadline) {
    const int port = free_tcp_port();
    Process server(server_of(argv, port, kLoopback, deadline));
    await_listening(server, port, deadline);
    const ProcessResult client = run_process(end_of(argv, port, {kLoopback}), deadline.left());
    return Exchange{client, finish_server(server, client)};
  };
}

Ends across_hosts(Rendezvous& rendezvous, const HostGroup& group) {
  return [&rendezvous, group](const Strings& argv, const Deadline& deadline) {
    const auto hear = [&](int host, const auto& own) {
      return rendezvous.share_value(own, deadline.left()).at(host);
    };
    if (group.index != 0) {
      const Command client = end_of(argv, hear(0, 0), {group.leader.host});
      return Exchange{hear(1, run_process(client, deadline.left())), hear(0, ProcessResult{})};
    }
    const int port = free_tcp_port();
    Process server(server_of(argv, port, group.leader.host, deadline));
    await_listening(server, port, deadline);
    hear(0, port);
    const ProcessResult client = hear(1, ProcessResult{});
    return Exchange{client, hear(0, finish_server(server, client))};
  };
}

bool blames_hardware(int completion_status) {
  return completion_status == IBV_WC_RETRY_EXC_ERR || completion_status == IBV_WC_BAD_RESP_ERR ||
         completion_status == IBV_WC_FATAL_ERR || completion_status == IBV_WC_RESP_TIMEOUT_ERR;
}

PerftestResult run_perftest(CheckContext& context, const Rail& rail, const std::string& tool,
                            const Strings& options, const Ends& ends) {
  const Part& part = rail.part();
  Strings argv{tool, "-d", part.device, "-i", std::to_string(part.port), "-F"};
  if (const auto gid = rail.gid_index()) {
    argv.insert(argv.end(), {"-x", std::to_string(*gid)});
  }
  if (const uint16_t partition = rail.partition_index(); partition != 0) {
    argv.push_back(fmt::format("--pkey_index={}", partition));
  }
  if (const auto traffic_class = rail.traffic_class()) {
    argv.push_back(fmt::format("--tclass={}", *traffic_class));
  }
  argv.insert(argv.end(), options.begin(), options.end());
  std::string transcript;
  bool transport_failed = false;
  for (int tries = 1;; ++tries) {
    const auto [client, server] = ends(argv, context.deadline());
    transcript += fmt::format("{}\n{}{}\nserver:\n{}\n", shell_words(argv), client.err, client.out,
                              server.err);
    context.save_raw(fmt::format("{}-{}.txt", part.name, tool), transcript);
    if (client.ending == ProcessEnding::timed_out) {
      throw TimeoutError(tool + " " + client.describe());
    }
    // When the server dies its queue pair goes, which to the client looks like a broken link.
    if (server.ending == ProcessEnding::signalled) {
      throw std::runtime_error(fmt::format("the server of {} {}", tool, server.describe()));
    }
    if (const std::string words = transport_failure(client, server, context.group().size > 1);
        !words.empty()) {
      if (transport_failed) {
        throw PartFault(fault::kRdmaFailed, fmt::format("{} failed twice: {}", tool, words));
      }
      transport_failed = true;
      continue;
    }
    // The figure still counts: a lossy link does both, and only a low figure can place the blame.
    if (transport_failed) {
      context.doubt(part.name, symptom::kCouldNotCheck,
                    tool + "'s transport failed once, and not when it was run again");
    }
    // On a busy machine perftest can fail to time its own clock, and then prints 0 as its figure.
    const bool untimed = contains(client.err, "Correlation coefficient");
    if (const auto result = first_row(client.out); result && client.succeeded() && !untimed) {
      return *result;
    }
    if (!untimed || tries >= kMaxTries) {
      throw std::runtime_error(fmt::format("{} gave no figure; it {} {}", tool, client.describe(),
                                           last_lines(server.err)));
    }
  }
}

}  // namespace requal::ib
