find_package(SQLite3 REQUIRED)
pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET libpq)

requal_library(store PUBLIC digest fabric_map results
  PRIVATE PkgConfig::LIBPQ re2 SQLite::SQLite3)
file(GLOB schema_files CONFIGURE_DEPENDS schema/*.sql)
requal_embed(store schema_scripts ${schema_files})

requal_test(store_test
  SOURCES campaign_records_test.cpp figure_records_test.cpp part_records_test.cpp store_test.cpp
          ticket_records_test.cpp window_records_test.cpp
          fleet_records_test.cpp job_records_test.cpp renaming_test.cpp whole_store_test.cpp
  LINK store)
