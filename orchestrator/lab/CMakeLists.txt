requal_library(lab PUBLIC fleet providers PRIVATE watching)
requal_test(lab_test VM SOURCES agent_test.cpp lab_test.cpp tenant_test.cpp LINK http lab)
