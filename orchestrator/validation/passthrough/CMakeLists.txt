requal_library(passthrough PUBLIC harness vm PRIVATE Boost::url pugixml::pugixml)
requal_embed(passthrough host_scripts agent_state.sh snapshot.sh stop_sets.sh)
requal_test(passthrough_test SOURCES drives_test.cpp passthrough_test.cpp vm_size_test.cpp
  LINK http lab pugixml::pugixml)
