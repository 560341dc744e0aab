requal_sources_in(sources ${CMAKE_CURRENT_SOURCE_DIR})
requal_program(requal SOURCES ${sources} main.cpp LINK api lab log_scan options run_watch tool_outputs)
requal_test(cli_test SOURCES cli_test.cpp health_test.cpp tenancy_test.cpp LINK lab)
requal_test(gpu_host_test STAND_INS SOURCES gpu_host_test.cpp LINK lab)
