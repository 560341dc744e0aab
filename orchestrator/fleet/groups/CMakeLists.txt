# Apart, and always optimised, since its simulation runs a thousand seeds.
requal_library(group_planner OPTIMISED SOURCES evidence.cpp planner.cpp probes.cpp round_builder.cpp
  PUBLIC store)
requal_test(group_planner_test OPTIMISED SOURCES planner_test.cpp LINK group_planner)

requal_library(groups OPTIMISED SOURCES cluster_map.cpp seat_results.cpp PUBLIC group_planner networks)
