requal_library(jobs PUBLIC validation)

requal_test(jobs_test SERVER SOURCES jobs_test.cpp LINK jobs lab schedulers server)
