# All that a check program needs of the harness.
requal_library(check_kit
  SOURCES kit/check.cpp kit/interface.cpp kit/rendezvous.cpp kit/rail_port.cpp kit/memory_tests.cpp kit/sweeper.cpp
          kit/secret_proof.cpp kit/throughput.cpp
  PUBLIC health_basics)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_sources(check_kit PRIVATE kit/sweeper_avx2.cpp kit/sweeper_avx512.cpp)
  # Always optimised, so that they leave no copy of an inline function for other CPUs to call.
  set_source_files_properties(kit/sweeper_avx2.cpp PROPERTIES
    SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "-O2;-mavx2")
  set_source_files_properties(kit/sweeper_avx512.cpp PROPERTIES
    SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "-O2;-mavx512f;-mavx512dq")
endif()
requal_sources_in(gpu_kit_sources ${CMAKE_CURRENT_SOURCE_DIR}/kit/gpu)
requal_library(gpu_kit SOURCES ${gpu_kit_sources} PUBLIC check_kit nvidia)

# Reads a plan, runs it on parts that the caller has found, and keeps the results.
requal_library(plan_runner
  SOURCES catalog.cpp check_output.cpp document.cpp job.cpp peer_link.cpp plan.cpp rdma_ports.cpp
          run_folder.cpp run_reader.cpp runner.cpp schedule.cpp supervisor.cpp timelines.cpp
  PUBLIC check_kit digest)
file(GLOB plans CONFIGURE_DEPENDS plans/*.yaml)
requal_embed(plan_runner built_in_plans ${plans})
if(REQUAL_GPU_CHECK_ONLY)
  return()
endif()

pkg_check_modules(BLKID REQUIRED IMPORTED_TARGET blkid)
requal_library(harness
  SOURCES auto_profile.cpp capture.cpp discovery.cpp drive_admission.cpp drive_names.cpp drive_use.cpp
          fabric_settings.cpp gpu_start.cpp guest_link.cpp guest_session.cpp guest_setup.cpp
          job_parts.cpp profile.cpp profile_extends.cpp rail_network.cpp run_signals.cpp
  PUBLIC plan_runner health
  PRIVATE PkgConfig::BLKID)
requal_embed(harness built_in_profiles
  profiles/gb200.yaml profiles/hgx-a100.yaml profiles/hgx-b200.yaml profiles/hgx-b300.yaml
  profiles/hgx-h100.yaml profiles/hgx-h200.yaml profiles/lab.yaml profiles/pcie-gpu.yaml)
requal_embed(harness built_in_profile_bases profiles/hgx.yaml)

requal_library(run_watch SOURCES run_watch.cpp PUBLIC harness watching)

requal_program(requal-agent
  SOURCES agent/fabric_reporter.cpp agent/report_sender.cpp agent/folder.cpp agent/main.cpp agent/notices.cpp agent/relay.cpp
          agent/scheduled_job.cpp agent/test_vm.cpp agent/watch.cpp agent/watch_options.cpp
  LINK fabric_scanner options run_watch)

requal_test(harness_test
  SOURCES agent/agent_test.cpp auto_profile_test.cpp channel_test.cpp discovery_test.cpp documents_test.cpp drive_admission_test.cpp fabric_test.cpp
          floors_test.cpp kit/gpu/samples_test.cpp runner_test.cpp soak_test.cpp
  LINK gpu_kit harness http)
requal_fuzzer(channel_fuzz channel_fuzz.cpp harness)
