#pragma once
#include "orchestrator/cli/command.hpp"

namespace requal::cli {

// A run on this machine, with no VM.
struct LocalArguments {
  JobArguments job;
  std::string profile;
  Strings paths;
  Strings writable_serials;
  std::string sysroot = "/";
  bool dry_run = false;
  std::string leader;
  std::string secret_file;
  int host_count = 1;
  int host_index = 0;

  // All but --profile.
  std::vector<Option> options(const std::string& plan_help);
};

struct LocalRun {
  JudgedRun run;
  fs::path dir;
  Strings assumptions;  // of --profile auto
};

// Throws InputError if there is no sysfs under `sysroot`.
Parts survey_machine(const std::string& sysroot);
LocalRun run_here(const Session& session, const LocalArguments& arguments);
ExitStatus rehearse_here(const Session& session, const LocalArguments& arguments);

// `place` is a run's folder or its ocp.jsonl.
RunRecord read_stored_run(const fs::path& place);

}  // namespace requal::cli
