set(REQUAL_CONSOLE AUTO CACHE STRING "Build the web console: ON, OFF, or AUTO where npm has fetched its libraries")

requal_library(console PUBLIC http)

set(modules ${CMAKE_CURRENT_SOURCE_DIR}/node_modules)
set(esbuild ${modules}/.bin/esbuild)
if(REQUAL_CONSOLE STREQUAL "OFF" OR NOT EXISTS ${esbuild})
  set(why "the web console, which needs npm to build; see scripts/install-console-parts")
  if(REQUAL_CONSOLE STREQUAL "ON")
    message(FATAL_ERROR "REQUAL_CONSOLE is ON, and this build would leave out ${why}.")
  endif()
  message(STATUS "Left out: ${why}")
  requal_embed(console console_files)
  return()
endif()

set(out ${CMAKE_CURRENT_BINARY_DIR})
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
add_custom_command(OUTPUT ${out}/script.js ${out}/style.css ${out}/licences.txt
  COMMAND ${esbuild} script=src/main.tsx style=src/styles/all.css --bundle --minify --format=esm
          --target=es2022 --log-level=warning --outdir=${out}
  COMMAND tail --verbose --lines=+1 node_modules/preact/LICENSE node_modules/preact-iso/LICENSE
          node_modules/uplot/LICENSE > ${out}/licences.txt
  DEPENDS ${sources} package-lock.json tsconfig.json
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  VERBATIM)
requal_embed(console console_files
  src/index.html src/icon.svg ${out}/script.js ${out}/style.css ${out}/licences.txt)

add_custom_target(console_bench
  COMMAND ${esbuild} ${CMAKE_CURRENT_SOURCE_DIR}/tests/fleet.bench.ts --bundle --platform=node
          --packages=external --log-level=warning --outfile=${out}/fleet.bench.cjs
  VERBATIM)

if(NOT REQUAL_TESTS)
  return()
endif()

# Each file of tests in Chromium is one test here. Those named *.vm.test.ts boot VMs.
file(GLOB test_sources CONFIGURE_DEPENDS tests/*.ts)
file(GLOB tests CONFIGURE_DEPENDS tests/*.test.ts)
foreach(test IN LISTS tests)
  get_filename_component(name ${test} NAME_WLE)
  set(bundle ${out}/${name}.cjs)
  list(APPEND bundles ${bundle})
  add_custom_command(OUTPUT ${bundle}
    COMMAND ${esbuild} ${test} --bundle --platform=node --packages=external --sourcemap=inline
            --log-level=warning --outfile=${bundle}
    DEPENDS ${test_sources}
    VERBATIM)
  add_test(NAME Console.${name} COMMAND node --enable-source-maps ${bundle})
  set_tests_properties(Console.${name} PROPERTIES
    TIMEOUT 600 ENVIRONMENT "NODE_PATH=${modules};REQUAL_BIN_DIR=${REQUAL_BIN_DIR}")
  if(name MATCHES "\\.vm\\.")
    set_tests_properties(Console.${name} PROPERTIES LABELS vm RUN_SERIAL TRUE)
  endif()
endforeach()
add_custom_target(console_tests ALL DEPENDS ${bundles})

add_executable(made_up_run tests/made_up_run.cpp)
target_link_libraries(made_up_run PRIVATE harness store)
set_target_properties(made_up_run PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
requal_precompile(made_up_run source)
add_dependencies(console_tests made_up_run)
