requal_library(jobs PUBLIC validation)

requal_test(jobs_test SERVER SOURCES job_run_test.cpp jobs_test.cpp LINK jobs lab schedulers server)
