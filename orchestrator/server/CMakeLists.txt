requal_library(server PUBLIC acceptance campaigns fleet http networks remediation tickets maintenance
  PRIVATE jobs providers schedulers)
requal_test(servers_test SERVER SOURCES servers_test.cpp LINK lab schedulers)

add_subdirectory(console)
add_subdirectory(api)
