add_subdirectory(parts)

requal_library(fleet PUBLIC parts validation PRIVATE re2)
requal_test(fleet_test SOURCES host_fields_test.cpp host_list_test.cpp LINK lab)

add_subdirectory(tickets)
add_subdirectory(fabric)
add_subdirectory(groups)
add_subdirectory(campaigns)
add_subdirectory(acceptance)
add_subdirectory(maintenance)
