cmake_minimum_required(VERSION 3.25)
project(requal VERSION 0.1.0 LANGUAGES CXX)

option(REQUAL_TESTS "Build the tests" OFF)
option(REQUAL_QUICK "Build sooner: leave unoptimised what runs in no guest, and link with LLD" OFF)
option(REQUAL_GPU_CHECK_ONLY "Build only the three programs of scripts/gpu-check" OFF)
option(REQUAL_UNITY "Compile the files of each library together, which halves a cold build" ON)
option(REQUAL_FUZZ "Link the fuzz targets, which needs Clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# A static library need not wait for those that it uses.
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)

find_program(CCACHE ccache)
if(CCACHE)
  # ccache needs these to work with precompiled headers.
  set(CMAKE_CXX_COMPILER_LAUNCHER env
    CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()

# Designated initialisers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Werror -Wshadow -Wno-missing-field-initializers)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
# Every shared library costs start-up time in an emulated guest.
add_link_options(LINKER:--as-needed)
find_program(LLD ld.lld)
if(REQUAL_QUICK AND LLD AND NOT CMAKE_CROSSCOMPILING)
  add_link_options(-fuse-ld=lld)
endif()

set(Boost_USE_STATIC_LIBS ON)
if(REQUAL_GPU_CHECK_ONLY)
  find_package(Boost 1.81 REQUIRED COMPONENTS json)
else()
  find_package(Boost 1.81 REQUIRED COMPONENTS json url)
  find_package(PkgConfig REQUIRED)
endif()
find_package(fmt REQUIRED)
find_package(pugixml REQUIRED)
find_package(Threads REQUIRED)

include(cmake/Precompiled.cmake)
include(cmake/Targets.cmake)
include(cmake/Cuda.cmake)

# Each folder uses only those above it.
add_subdirectory(platform)
add_subdirectory(nvidia)
add_subdirectory(results)
add_subdirectory(health)
add_subdirectory(health/outputs)
add_subdirectory(harness)
add_subdirectory(gpu-tests)
add_subdirectory(nccl-tests)
if(REQUAL_GPU_CHECK_ONLY)
  return()
endif()
add_subdirectory(health/fabric)
if(REQUAL_GPU_TESTS)
  add_subdirectory(stand-ins)
elseif(CMAKE_CROSSCOMPILING AND REQUAL_HAS_NCCL)
  add_subdirectory(stand-ins EXCLUDE_FROM_ALL)  # for the test of the arm64 tarball
endif()
add_subdirectory(host-tests)
add_subdirectory(ib-tests)
add_subdirectory(storage-tests)
add_subdirectory(orchestrator)
add_subdirectory(formats)
if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(packaging)
endif()
