#include <algorithm>
#include <iostream>
#include <memory>

#include <fmt/format.h>

#include "harness/discovery.hpp"
#include "harness/run_watch.hpp"
#include "orchestrator/cli/documents.hpp"
#include "orchestrator/cli/dry_run.hpp"
#include "orchestrator/cli/local_run.hpp"
#include "orchestrator/cli/progress.hpp"
#include "platform/error.hpp"
#include "platform/identity.hpp"
#include "platform/secret.hpp"
#include "results/judge.hpp"
#include "results/ocp_run.hpp"

namespace requal::cli {
namespace {

void permit_writing(Parts& parts, const std::string& serial) {
  const auto drive = std::ranges::find_if(parts, [&](const Part& part) {
    return part.kind == PartKind::drive && !serial.empty() && part.serial == serial;
  });
  if (drive == parts.end()) {
    throw InputError(
        fmt::format("--write-drive: no NVMe drive has the serial '{}'", printable(serial)));
  }
  if (!drive->in_use_by.empty()) {
    throw InputError(
        fmt::format("--write-drive: {} is in use by {}", describe(*drive), drive->in_use_by));
  }
  if (!drive->contents.empty()) {
    throw InputError(
        fmt::format("--write-drive: {} holds {}; wipe it first, as `wipefs --all` does",
                    describe(*drive), drive->contents));
  }
  drive->writable = true;
}

Parts survey_here(const LocalArguments& arguments) {
  Parts parts = survey_machine(arguments.sysroot);
  for (const std::string& path : arguments.paths) {
    const auto folder = filesystem_part(arguments.sysroot, path);
    if (!folder) {
      throw InputError(fmt::format("--path: '{}' is not a folder", printable(path)));
    }
    if (find_part(parts, folder->name) == nullptr) {
      parts.push_back(*folder);
    }
  }
  for (const std::string& serial : arguments.writable_serials) {
    permit_writing(parts, serial);
  }
  return parts;
}

HostGroup group_of(const LocalArguments& arguments) {
  constexpr int kMostHosts = 64;
  if (arguments.leader.empty() && arguments.host_count == 1 && arguments.host_index == 0) {
    return {};
  }
  if (arguments.host_count < 2 || arguments.host_count > kMostHosts) {
    throw InputError(fmt::format("--hosts must be from 2 to {}", kMostHosts));
  }
  if (arguments.host_index < 0 || arguments.host_index >= arguments.host_count) {
    throw InputError(fmt::format("--host-index must be from 0 to {}", arguments.host_count - 1));
  }
  HostGroup group{
      .size = arguments.host_count,
      .index = arguments.host_index,
      .secret = arguments.secret_file.empty() ? "" : read_secret(arguments.secret_file)};
  try {
    group.leader = parse_endpoint(arguments.leader);
  } catch (const InputError& error) {
    throw InputError(fmt::format("--leader: {}", error.what()));
  }
  if (group.secret.empty()) {
    std::cerr << "With no --secret-file, any machine that can reach host 0 can join this run.\n";
  }
  return group;
}

struct Prepared {
  ChosenProfile chosen;
  Plan plan;
  Job job;
};

Prepared prepare(const Session& session, const LocalArguments& arguments) {
  const Catalog catalog = session.catalog();
  Parts parts = survey_here(arguments);
  const ChosenProfile chosen =
      profile_for(session, arguments.profile, catalog, parts, fs::absolute(arguments.sysroot));
  const Profile& profile = chosen.profile;
  add_expected_filesystems(arguments.sysroot, profile.parts, parts);
  const Plan plan =
      read_plan(session, arguments.job.plan.empty() ? "revalidate" : arguments.job.plan, catalog);
  JobChoices choices = arguments.job.choices();
  choices.group = group_of(arguments);
  Job job = make_job(plan, profile, choices, catalog);
  job.header.id = new_run_id();
  job.header.host = this_host_name();
  job.header.parts = parts;
  job.header.surveyed = true;

  return {chosen, plan, job};
}

}  // namespace

Parts survey_machine(const std::string& sysroot) {
  if (!fs::is_directory(fs::path(sysroot) / "sys")) {
    throw InputError("--sysroot: there is no sys folder in " + sysroot);
  }
  return discover_parts(fs::absolute(sysroot));
}

std::vector<Option> LocalArguments::options(const std::string& plan_help) {
  std::vector<Option> all = job.options(plan_help);
  all.push_back({"--path",
                 "Also check the filesystem of this folder, through a file; may be repeated",
                 &paths});
  all.push_back({"--write-drive",
                 "Permit writing to the drive with this serial, which ERASES it; may be repeated",
                 &writable_serials});
  all.push_back(
      {"--sysroot", "Where the host's sys, proc and dev are, as in a container", &sysroot});
  all.push_back(
      {"--dry-run", "Say what would run and what would be erased, and do neither", &dry_run});
  return all;
}

LocalRun run_here(const Session& session, const LocalArguments& arguments) {
  const auto [chosen, plan, job] = prepare(session, arguments);
  const fs::path dir = session.site().run_dir(job.header.id);
  save_documents(dir, chosen.profile, plan);
  RunFolder::create(dir, job);
  RunFolder folder(dir);
  Progress progress;
  progress.job_known(job, {.header = job.header});
  const EventSink sink = [&](const RunEvent& event) {
    folder.add(event);
    progress.event(event);
  };
  run_watched_job(job, {session.site().programs_dir, fs::absolute(arguments.sysroot)}, sink,
                  session.stop());
  if (session.stop().stop_requested()) {
    folder.add_problem({"aborted", "the run was interrupted"});
  }
  return {folder.finish(), dir, chosen.assumptions};
}

ExitStatus rehearse_here(const Session& session, const LocalArguments& arguments) {
  const Job job = prepare(session, arguments).job;
  return print_dry_run(session, dry_run_of(job));
}

RunRecord read_stored_run(const fs::path& place) {
  RunRecord record = ocp::read_run(fs::is_directory(place) ? place / kOcpFile : place).record;
  if (!record.ended) {
    record.problems.push_back({"cut-off", "the run has no end: it is still going, or was cut off"});
  }
  return record;
}

Commands run_commands() {
  const auto local = std::make_shared<LocalArguments>();
  std::vector<Option> options = local->options("A built-in plan or a file; by default revalidate");
  options.insert(
      options.begin(),
      {"--profile", "A built-in profile, a file, or auto to choose by what is on the bus",
       &local->profile});
  options.insert(
      options.end(),
      {{"--leader", "For a check across hosts: ADDRESS:PORT, where host 0 listens for the others",
        &local->leader},
       {"--hosts", "With --leader: how many hosts take part", &local->host_count},
       {"--host-index", "With --leader: which of them this is, from 0", &local->host_index},
       {"--secret-file", "With --leader: holds a secret that all of them must prove",
        &local->secret_file}});
  return {{"run", "Run checks on this machine, with no VM", options, [local](Session& session) {
             if (local->dry_run) {
               return rehearse_here(session, *local);
             }
             const LocalRun done = run_here(session, *local);
             return session.print_run(done.run, done.dir, {{"assumed", to_json(done.assumptions)}});
           }}};
}

}  // namespace requal::cli
