requal_program(requal-host-tests SOURCES inventory.cpp main.cpp LINK check_kit)
