requal_library(providers PUBLIC validation pugixml::pugixml PRIVATE http)
requal_test(providers_test SOURCES providers_test.cpp LINK http lab)
