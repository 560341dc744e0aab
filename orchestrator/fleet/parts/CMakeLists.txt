requal_library(parts PUBLIC harness remediation store
  PRIVATE re2)

requal_test(parts_test SERVER SOURCES commands_test.cpp tracking_test.cpp LINK campaigns lab schedulers)
