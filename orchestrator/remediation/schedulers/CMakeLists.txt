requal_library(schedulers PUBLIC http)

requal_test(schedulers_test SOURCES kubernetes_test.cpp slurm_test.cpp LINK schedulers)
