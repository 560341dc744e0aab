requal_library(part_tracking PUBLIC harness store
  PRIVATE re2)
