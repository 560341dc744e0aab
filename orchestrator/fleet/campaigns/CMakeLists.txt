requal_library(campaigns PUBLIC calendar fleet groups remediation tickets)

requal_test(campaigns_test SERVER SOURCES campaigns_test.cpp commands_test.cpp decisions_test.cpp tickets_test.cpp
  LINK campaigns lab schedulers)
requal_test(campaign_lab_test SERVER VM SOURCES lab_test.cpp LINK lab schedulers)
requal_test(group_jobs_test STAND_INS SOURCES group_jobs_test.cpp LINK harness lab schedulers)
