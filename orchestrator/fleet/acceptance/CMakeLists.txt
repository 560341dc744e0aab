requal_library(acceptance PUBLIC campaigns)
requal_embed(acceptance acceptance_styles acceptance.css)

requal_test(acceptance_test SOME_VMS SOURCES acceptance_test.cpp LINK acceptance lab schedulers)
