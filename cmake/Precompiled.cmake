# Most files would spend longer on these headers than on their own code.
set(REQUAL_COMMON_HEADERS
  <algorithm> <chrono> <condition_variable> <filesystem> <functional> <iostream> <map> <memory>
  <mutex> <optional> <ranges> <set> <stop_token> <string> <thread> <variant> <vector>
  <boost/describe.hpp> <boost/json/value.hpp> <fmt/format.h>)

# requal_precompile(TARGET SET), where SET is `source` or `tests`.
function(requal_precompile target set)
  # scripts/gpu-check builds sooner by optimising only the code that loads a GPU or times it.
  set(options "")
  if((set STREQUAL source AND REQUAL_UNOPTIMISED) OR
     (REQUAL_GPU_CHECK_ONLY AND NOT target MATCHES "^(nvidia|.*_kit|.*_checks)$"))
    set(set unoptimised)
    set(options -O0)
  endif()
  target_compile_options(${target} PRIVATE ${options})
  set(owner precompiled_${set})
  if(NOT TARGET ${owner})
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${owner}.cpp CONTENT "")
    add_library(${owner} OBJECT ${PROJECT_BINARY_DIR}/${owner}.cpp)
    target_link_libraries(${owner} PRIVATE Boost::json fmt::fmt Threads::Threads)
    target_compile_options(${owner} PRIVATE ${options})
    target_precompile_headers(${owner} PRIVATE ${REQUAL_COMMON_HEADERS})
    if(set STREQUAL tests)
      target_link_libraries(${owner} PRIVATE GTest::gmock)
      target_compile_options(${owner} PRIVATE -O0)
      target_precompile_headers(${owner} PRIVATE <gmock/gmock.h> <gtest/gtest.h>)
    endif()
  endif()
  target_precompile_headers(${target} REUSE_FROM ${owner})
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # A target with other flags reads the headers themselves.
    target_compile_options(${target} PRIVATE -fpch-preprocess -Wno-error=invalid-pch)
  endif()
endfunction()
