requal_library(api PUBLIC server PRIVATE Boost::url console policies)
requal_test(api_test SERVER SOURCES api_test.cpp document_routes_test.cpp fleet_test.cpp host_life_test.cpp
  readiness_test.cpp run_routes_test.cpp vacating_test.cpp validation_routes_test.cpp
  LINK lab schedulers server)
requal_test(heartbeats_test SERVER SOURCES heartbeats_test.cpp LINK api)
requal_test(story_test SERVER VM SOURCES story_test.cpp LINK lab schedulers)
requal_fuzzer(api_fuzz api_fuzz.cpp api)
