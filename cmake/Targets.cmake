# The few shapes of target that every folder uses.

set(REQUAL_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
add_custom_target(programs)
add_custom_target(server_tests)

set(REQUAL_TEST_LIMIT_S 180 CACHE STRING "How long a test that boots no VM may take")
if(REQUAL_TESTS)
  find_package(GTest REQUIRED)
  include(GoogleTest)
  enable_testing()
endif()

# The files of a library instantiate mostly the same templates, such as the JSON converters. As one
# unit they do so once, and their file-local names must then differ.
function(requal_compile_together target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${REQUAL_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# requal_library(NAME [OPTIMISED] [SOURCES ...] [PUBLIC ...] [PRIVATE ...]). With no SOURCES it has
# those of its folder. REQUAL_QUICK leaves an OPTIMISED one as it is.
function(requal_library name)
  cmake_parse_arguments(ARG "OPTIMISED" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  if(NOT ARG_SOURCES)
    requal_sources_in(ARG_SOURCES ${CMAKE_CURRENT_SOURCE_DIR})
  endif()
  if(ARG_OPTIMISED)
    set(REQUAL_UNOPTIMISED OFF)
  endif()
  add_library(${name} STATIC ${ARG_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  requal_precompile(${name} source)
  requal_compile_together(${name})
endfunction()

# requal_program(NAME SOURCES ... LINK ...): a program in build/bin.
function(requal_program name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_LINK})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${REQUAL_BIN_DIR})
  requal_precompile(${name} source)
  requal_compile_together(${name})
  add_dependencies(programs ${name})
endfunction()

# requal_test(NAME [VM] [SOME_VMS] [LONG] [OPTIMISED] [SERVER] [STAND_INS] SOURCES ... LINK ...).
# VM tests boot guests, so they run one at a time. With SOME_VMS, only those named WithVms do.
# ctest leaves out LONG ones, which `scripts/test --long` runs. Those with
# STAND_INS for NVIDIA's libraries need the toolkit's headers. ThreadSanitizer runs the SERVER ones.
function(requal_test name)
  cmake_parse_arguments(ARG "VM;SOME_VMS;LONG;OPTIMISED;SERVER;STAND_INS" "" "SOURCES;LINK" ${ARGN})
  if(NOT REQUAL_TESTS OR (ARG_STAND_INS AND NOT REQUAL_GPU_TESTS))
    return()
  endif()
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_LINK} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name} PRIVATE
    REQUAL_BIN_DIR="${REQUAL_BIN_DIR}" REQUAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  if(ARG_STAND_INS)
    target_compile_definitions(${name} PRIVATE REQUAL_STAND_IN_DIR="${REQUAL_STAND_IN_DIR}")
  endif()
  if(ARG_OPTIMISED)
    set(REQUAL_UNOPTIMISED OFF)
    requal_precompile(${name} source)
  else()
    target_compile_options(${name} PRIVATE -O0)
    requal_precompile(${name} tests)
  endif()
  add_dependencies(${name} programs)
  set(vm_properties RUN_SERIAL TRUE TIMEOUT 900)
  if(ARG_LONG)
    return()
  elseif(ARG_VM)
    set(label vm)
    set(properties ${vm_properties})
  else()
    set(label plain)
    set(properties TIMEOUT ${REQUAL_TEST_LIMIT_S})
  endif()
  # One label for both, since gtest_discover_tests() splits a list.
  if(ARG_SERVER)
    string(APPEND label -server)
    add_dependencies(server_tests ${name})
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "-WithVms*"
                       PROPERTIES LABELS ${label} ${properties})
  if(ARG_SOME_VMS)
    gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "WithVms*"
                         PROPERTIES LABELS vm ${vm_properties})
  endif()
endfunction()

# requal_fuzzer(NAME SOURCE LINK...). A build of the tests only compiles it, so that it is linted.
function(requal_fuzzer name source)
  if(REQUAL_FUZZ)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${ARGN} -fsanitize=fuzzer)
  elseif(REQUAL_TESTS)
    add_library(${name} OBJECT ${source})
    target_link_libraries(${name} PRIVATE ${ARGN})
  else()
    return()
  endif()
  target_compile_definitions(${name} PRIVATE
    REQUAL_BIN_DIR="${REQUAL_BIN_DIR}" REQUAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
endfunction()

# requal_embed(TARGET FUNCTION FILE...): defines requal::FUNCTION(), which returns the files' text,
# so that the programs need no data folder.
function(requal_embed target function)
  set(paths "")
  foreach(file IN LISTS ARGN)
    get_filename_component(path ${file} ABSOLUTE)
    list(APPEND paths ${path})
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed_files.cmake)
  add_custom_command(OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -Dfunction=${function} -Dsource=${source} "-Dpaths=${paths}" -P ${script}
    DEPENDS ${paths} ${script} ${PROJECT_SOURCE_DIR}/cmake/embedded.cpp.in
    VERBATIM)
  target_sources(${target} PRIVATE ${source})
endfunction()

# requal_sources_in(VARIABLE FOLDER [FILE...]): the folder's C++ files, but for tests, fuzzers, what
# holds a main(), and each FILE. With requal_list(), a new one needs no line here.
function(requal_sources_in variable folder)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "(_test|_fuzz|_bench|(^|[_/])main)\\.cpp$")
  list(REMOVE_ITEM sources ${ARGN})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# requal_list(TARGET HEADER PATTERN FUNCTION ITEM): defines FUNCTION, which returns ITEM for each line
# of HEADER that matches PATTERN, in their order. NAME in ITEM stands for what the pattern captured.
function(requal_list target header pattern function item)
  get_filename_component(header ${header} ABSOLUTE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(STRINGS ${header} lines REGEX ${pattern})
  set(items "")
  foreach(line IN LISTS lines)
    if(line MATCHES ${pattern})
      string(REPLACE NAME ${CMAKE_MATCH_1} one ${item})
      string(APPEND items "    ${one},\n")
    endif()
  endforeach()
  file(RELATIVE_PATH header ${PROJECT_SOURCE_DIR} ${header})
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${target}_list.cpp)
  file(CONFIGURE OUTPUT ${source}
    CONTENT "#include \"${header}\"\n${function} {\n  return {\n${items}  };\n}\n")
  # An item's file is compiled alone, since a new one may start as a copy of another.
  get_target_property(files ${target} SOURCES)
  foreach(file IN LISTS files)
    get_filename_component(file ${file} ABSOLUTE)
    if(EXISTS ${file})
      file(STRINGS ${file} definitions REGEX ${pattern})
      if(definitions)
        set_source_files_properties(${file} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
      endif()
    endif()
  endforeach()
  target_sources(${target} PRIVATE ${source})
endfunction()

# requal_checks(FAMILY [EXCEPT FILE...] PUBLIC ... [PRIVATE ...]): the library FAMILY_checks, with each
# check that checks.hpp declares, and the program requal-FAMILY-tests.
function(requal_checks family)
  cmake_parse_arguments(ARG "" "" "EXCEPT;PUBLIC;PRIVATE" ${ARGN})
  requal_sources_in(sources ${CMAKE_CURRENT_SOURCE_DIR} ${ARG_EXCEPT})
  requal_library(${family}_checks SOURCES ${sources} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  requal_list(${family}_checks checks.hpp "^Check ([a-z0-9_]+_check)\\("
    "std::vector<requal::Check> requal::${family}::all_checks()" "NAME()")
  requal_program(requal-${family}-tests SOURCES main.cpp LINK ${family}_checks)
endfunction()
