requal_library(networks OPTIMISED PUBLIC fleet remediation)

requal_test(fabric_test SERVER SOURCES ethernet_test.cpp ibsim_test.cpp saved_scan_test.cpp
  LINK groups lab schedulers)
