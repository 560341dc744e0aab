requal_library(parts PUBLIC harness part_tracking remediation store)

requal_test(parts_test SERVER SOURCES commands_test.cpp tracking_test.cpp LINK campaigns lab schedulers)
