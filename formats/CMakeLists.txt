requal_test(formats_test SOURCES formats_test.cpp LINK lab remediation)
requal_test(owed_test VM SOURCES owed_test.cpp LINK lab schedulers)
