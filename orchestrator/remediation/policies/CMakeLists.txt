find_package(yaml-cpp REQUIRED)

requal_library(policies PUBLIC remediation
  PRIVATE yaml-cpp)

requal_test(policies_test SOURCES policies_test.cpp LINK policies)
