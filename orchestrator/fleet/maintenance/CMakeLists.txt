requal_library(maintenance PUBLIC calendar fleet
  PRIVATE re2)

requal_test(maintenance_test SERVER SOURCES report_test.cpp windows_test.cpp LINK campaigns lab schedulers server maintenance)
