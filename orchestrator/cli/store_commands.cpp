#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/server/api/bodies.hpp"
#include "orchestrator/store/retention.hpp"
#include "orchestrator/store/roster_records.hpp"
#include "orchestrator/store/transfer.hpp"
#include "platform/error.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

struct StoreArguments {
  std::string url;
  std::string file;
  std::string runs;
  std::string events;
  std::string tickets;
  bool replaces = false;
  bool dry_run = false;
};

// These commands work on a folder of this machine, so a named server must be that folder's own.
const fs::path& state_of(const Session& session) {
  const fs::path& state_dir = session.site().state_dir;
  const std::string& url = session.server().url;
  const auto own = read_attribute(state_dir / api::LocalAccess::kFile);
  if (!url.empty() && (!own || decode<api::LocalAccess>(*own).url != url)) {
    throw InputError(
        "`requal store` works on a state folder, and not through a server; give it on the server's "
        "machine, with no --server and no REQUAL_SERVER");
  }
  return state_dir;
}

std::string database_name(const Session& session) {
  Store store(session.site().state_dir, session.site().actor);
  Transaction transaction = store.read();
  return RosterBook(transaction).database_name();
}

std::string summary_of(RowCounts counts) {
  int64_t rows = 0;
  for (const auto& [table, count] : counts) {
    rows += count;
  }
  return fmt::format("Rows: {} (hosts {}, runs {}, tickets {}, repairs {}, audit log {})\n", rows,
                     counts["hosts"], counts["runs"], counts["tickets"], counts["repairs"],
                     counts["audit"]);
}

json::object json_of(const RowCounts& counts) { return {counts.begin(), counts.end()}; }

ExitStatus show_store(const Session& session, const StoreArguments& /*arguments*/) {
  const RowCounts counts = count_rows(state_of(session));
  Store store(session.site().state_dir, session.site().actor);
  Transaction transaction = store.read();
  RosterBook book(transaction);
  const std::vector<WorkLease> all_leases = book.leases();
  json::array servers;
  std::vector<Strings> rows{{"SERVER", "URL", "MACHINE", "STATE", "WORK"}};
  for (const ServerEntry& server : book.servers()) {
    const bool is_alive = book.is_alive(server);
    json::array leases;
    Strings work;
    for (const WorkLease& lease : all_leases) {
      if (lease.server == server.id) {
        leases.push_back(json::object{{"work", lease.work}, {"fence", lease.fence}});
        work.push_back(lease.work);
      }
    }
    servers.push_back(json::object{{"id", server.id},
                                   {"url", server.url},
                                   {"machine", server.process.machine},
                                   {"is_alive", is_alive},
                                   {"started_ms", server.started_ms},
                                   {"leases", leases}});
    rows.push_back({server.id, server.url, server.process.machine, is_alive ? "alive" : "lost",
                    work.empty() ? "none" : join(work)});
  }
  return session.print(
      json::object{
          {"database", book.database_name()}, {"rows", json_of(counts)}, {"servers", servers}},
      printable("Database: " + book.database_name()) + "\n" + summary_of(counts) +
          (servers.empty() ? "No server is running.\n" : "\n" + format_table(rows)));
}

ExitStatus use(const Session& session, const StoreArguments& arguments) {
  const std::string url(trim(arguments.url));
  use_database(state_of(session), lower(url) == "sqlite"
                                      ? std::nullopt
                                      : std::optional(sql::PostgresLocation{.url = url}));
  const RowCounts counts = count_rows(state_of(session));
  const std::string name = database_name(session);
  return session.print(
      json::object{{"database", name}, {"rows", json_of(counts)}},
      printable(fmt::format("The state is now that of {}. Nothing was copied.", name)) + "\n" +
          summary_of(counts));
}

ExitStatus copy(const Session& session, const StoreArguments& arguments) {
  const RowCounts counts =
      copy_to_postgres(state_of(session), {.url = std::string(trim(arguments.url))},
                       session.site().actor, session.stop());
  const std::string name = database_name(session);
  return session.print(json::object{{"database", name}, {"rows", json_of(counts)}},
                       fmt::format("The state is now in {}, and {} is no longer used.\n{}", name,
                                   sql::kSqliteFile, summary_of(counts)));
}

ExitStatus backup(const Session& session, const StoreArguments& arguments) {
  const RowCounts counts = back_up(state_of(session), arguments.file, session.stop());
  return session.print(
      json::object{{"file", fs::absolute(arguments.file).string()}, {"rows", json_of(counts)}},
      printable("Backup: " + arguments.file) + "\n" + summary_of(counts));
}

std::string text_of_holds(const Restored& restored) {
  std::string text;
  if (!restored.could_read_replaced) {
    text +=
        "\nThe hosts of the replaced store cannot be read, so none is held. Hold each host that "
        "was allocated or quarantined since the backup before you start the server.\n";
  }
  if (!restored.carried.holds.empty()) {
    std::vector<Strings> rows{{"HOST", "OWNER", "REASON"}};
    for (const auto& [host, hold] : restored.carried.holds) {
      rows.push_back({host, hold.owner, hold.reason});
    }
    text +=
        "\nThe backup alone would free these hosts, so they are held. Put each record right, and "
        "then `requal host unhold HOST --owner OWNER`.\n" +
        format_table(rows);
  }
  if (!restored.carried.missing.empty()) {
    text += "\n" +
            printable("These hosts were not free, and are not in the backup: " +
                      join(restored.carried.missing)) +
            "\n";
  }
  return text;
}

ExitStatus restore_backup(const Session& session, const StoreArguments& arguments) {
  const Restored restored =
      restore(state_of(session), {arguments.file, session.site().actor, arguments.replaces,
                                  arguments.dry_run, session.stop()});
  std::string text =
      fmt::format("{} {} restored.", arguments.file, arguments.dry_run ? "would be" : "was");
  if (!restored.replaced.empty()) {
    text += fmt::format(" What the store held {} in {}.",
                        arguments.dry_run ? "would be kept" : "is", restored.replaced.string());
  }
  json::array held;
  for (const auto& [host, hold] : restored.carried.holds) {
    held.push_back(json::object{{"host", host}, {"owner", hold.owner}, {"reason", hold.reason}});
  }
  return session.print(
      json::object{{"rows", json_of(restored.rows)},
                   {"held", held},
                   {"missing", to_json(restored.carried.missing)},
                   {"could_read_replaced", restored.could_read_replaced},
                   {"replaced", restored.replaced.string()},
                   {"dry_run", arguments.dry_run}},
      printable(text) + "\n" + summary_of(restored.rows) + text_of_holds(restored));
}

int64_t kept_ms(const std::string& option, const std::string& text) try {
  return text.empty() ? Pruning::kForeverMs : parse_retention_ms(text);
} catch (const InputError& error) {
  throw InputError(option + ": " + error.what());
}

// It has no ages of its own, which could be shorter than those of the server's configuration.
ExitStatus prune_store(const Session& session, const StoreArguments& arguments) {
  if (arguments.runs.empty() && arguments.events.empty() && arguments.tickets.empty()) {
    throw InputError("give --runs, --events or --tickets, with how long to keep them, such as 90d");
  }
  const Pruning pruning{.state_dir = state_of(session),
                        .actor = session.site().actor,
                        .keeps_runs_ms = kept_ms("--runs", arguments.runs),
                        .keeps_events_ms = kept_ms("--events", arguments.events),
                        .keeps_tickets_ms = kept_ms("--tickets", arguments.tickets),
                        .dry_run = arguments.dry_run,
                        .stop = session.stop()};
  Pruned pruned = prune(pruning);
  pruned.run_folders += prune_stray_folders(pruning);
  json::object document = as_object(to_json(pruned));
  document["dry_run"] = arguments.dry_run;
  session.print(document,
                fmt::format("{}: runs {}, run folders {}, repairs {}, tickets {}, events {}\n",
                            arguments.dry_run ? "Would remove" : "Removed", pruned.runs,
                            pruned.run_folders, pruned.repairs, pruned.tickets, pruned.events));
  return session.stop().stop_requested() ? ExitStatus::inconclusive : ExitStatus::done;
}

}  // namespace

Commands store_commands() {
  const auto given = std::make_shared<StoreArguments>();
  const Option dry_run{"--dry-run", "Say what would be done, and change nothing", &given->dry_run};
  return {
      {"store", "The database: where it is, backups and retention"},
      {"store show",
       "Show the database, and the servers that have it",
       {},
       given_to(given, show_store)},
      {"store use",
       "Keep the state in another database, and copy nothing",
       {{"URL", "postgresql://USER@HOST/DATABASE, or sqlite", &given->url, true}},
       given_to(given, use)},
      {"store copy",
       "Copy the state from SQLite to an empty PostgreSQL, and keep it there",
       {{"URL", "postgresql://USER@HOST/DATABASE", &given->url, true}},
       given_to(given, copy)},
      {"store backup",
       "Write one moment of the database to a file, while servers go on",
       {{"FILE", "A file that does not exist yet", &given->file, true}},
       given_to(given, backup)},
      {"store restore",
       "Fill the database from a backup, while no server runs",
       {{"FILE", "What `store backup` wrote", &given->file, true},
        {"--replace", "Set aside what the database holds", &given->replaces},
        dry_run},
       given_to(given, restore_backup)},
      {"store prune",
       "Remove what is old, as a server does by itself; the audit log stays",
       {{"--runs", "How long to keep runs, their folders and repairs, such as 400d", &given->runs},
        {"--events", "How long to keep events", &given->events},
        {"--tickets", "How long to keep closed tickets", &given->tickets},
        dry_run},
       given_to(given, prune_store)}};
}

}  // namespace requal::cli
