requal_library(queue PUBLIC store)
requal_test(queue_test SOURCES decisions_test.cpp queue_test.cpp LINK queue)
