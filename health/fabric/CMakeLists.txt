pkg_check_modules(IB_MANAGEMENT REQUIRED IMPORTED_TARGET libibnetdisc libibmad libibumad)

# All that the agent needs of this folder.
requal_library(fabric_scanner SOURCES scanner.cpp PUBLIC platform)
requal_library(fabric_map
  SOURCES cabling_plan.cpp error_rates.cpp findings.cpp lost_links.cpp map.cpp miscabling.cpp
          own_ports.cpp saved_output.cpp
  PUBLIC fabric_scanner
  PRIVATE digest health_basics re2)
requal_program(requal-fabric
  SOURCES mad_port.cpp main.cpp subnet_reader.cpp
  LINK fabric_map PkgConfig::IB_MANAGEMENT)
