requal_library(queue PUBLIC store)
