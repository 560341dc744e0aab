# All that a check program needs of the harness.
requal_library(check_kit SOURCES kit/check.cpp kit/memory_tests.cpp PUBLIC results)

requal_library(harness
  SOURCES capture.cpp catalog.cpp check_output.cpp discovery.cpp document.cpp drive_use.cpp
          guest_link.cpp guest_session.cpp job.cpp plan.cpp profile.cpp run_folder.cpp runner.cpp
          schedule.cpp supervisor.cpp
  PUBLIC check_kit)
requal_embed(harness built_in_plans plans/burn-in.yaml plans/quick.yaml plans/revalidate.yaml)
requal_embed(harness built_in_profiles
  profiles/hgx-a100.yaml profiles/hgx-b200.yaml profiles/hgx-h100.yaml profiles/hgx-h200.yaml
  profiles/lab.yaml)

requal_program(requal-agent SOURCES agent_main.cpp LINK harness)

requal_test(harness_test
  SOURCES channel_test.cpp discovery_test.cpp documents_test.cpp runner_test.cpp
  LINK harness)
