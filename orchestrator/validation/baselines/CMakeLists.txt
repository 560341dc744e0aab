requal_library(baselines PUBLIC harness store)

requal_test(baselines_test SERVER SOURCES baselines_test.cpp LINK lab schedulers)
requal_test(fit_test SOURCES fit_test.cpp LINK lab)
