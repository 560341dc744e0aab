add_subdirectory(parts)

requal_library(fleet PUBLIC validation)
requal_test(fleet_test SOURCES host_list_test.cpp LINK lab)

add_subdirectory(tickets)
add_subdirectory(campaigns)
add_subdirectory(maintenance)
