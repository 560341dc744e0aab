requal_library(remediation OPTIMISED PUBLIC health)

requal_test(remediation_test SOURCES muting_test.cpp replay_test.cpp rules_test.cpp LINK remediation)
requal_test(simulation_test OPTIMISED SOURCES simulation_test.cpp LINK remediation)

add_subdirectory(policies)
add_subdirectory(schedulers)
add_subdirectory(providers)
