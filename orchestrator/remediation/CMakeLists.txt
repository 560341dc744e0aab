requal_library(remediation OPTIMISED PUBLIC health store)

requal_test(remediation_test
  SOURCES breaker_test.cpp health_state_test.cpp jobs_test.cpp known_bugs_test.cpp muting_test.cpp
          recommendation_test.cpp replay_test.cpp revalidation_test.cpp steps_test.cpp
          stored_state_test.cpp storm_test.cpp
  LINK queue remediation)
requal_test(simulation_test OPTIMISED SOURCES simulation_test.cpp LINK queue remediation)

add_subdirectory(policies)
add_subdirectory(schedulers)
add_subdirectory(providers)
