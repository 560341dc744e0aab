# What `cmake --install` puts where. The components are the Debian packages.
include(GNUInstallDirs)
set(libexec ${CMAKE_INSTALL_LIBEXECDIR}/requal)
set(data ${CMAKE_INSTALL_DATADIR})
set(made ${CMAKE_CURRENT_BINARY_DIR})

# The programs find each other in their own folder, so those that people run are links into it.
foreach(program requal requal-agent)
  file(RELATIVE_PATH target ${CMAKE_INSTALL_FULL_BINDIR}
       ${CMAKE_INSTALL_FULL_LIBEXECDIR}/requal/${program})
  file(CREATE_LINK ${target} ${made}/${program} SYMBOLIC)
  set(last_sections ${CMAKE_CURRENT_SOURCE_DIR}/man/${program}.roff)
  add_custom_command(OUTPUT ${program}.1
    COMMAND ${program} --manual >${program}.1
    COMMAND ${CMAKE_COMMAND} -E cat ${last_sections} >>${program}.1
    DEPENDS $<TARGET_FILE:${program}> ${last_sections})

  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME ${program})
  install(TARGETS ${program} DESTINATION ${libexec})
  install(FILES ${made}/${program} TYPE BIN)
  install(FILES ${made}/${program}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES completion/bash DESTINATION ${data}/bash-completion/completions RENAME ${program})
  install(FILES completion/fish DESTINATION ${data}/fish/vendor_completions.d RENAME ${program}.fish)
  # A unit names its program in full, and `--prefix` is known only as it is installed.
  install(CODE "
    cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE bin_dir)
    cmake_path(APPEND bin_dir \"${CMAKE_INSTALL_BINDIR}\")
    set(unit \"\${CMAKE_INSTALL_PREFIX}/lib/systemd/system/${program}.service\")
    configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/systemd/${program}.service.in\"
                   \"\$ENV{DESTDIR}\${unit}\" @ONLY NO_SOURCE_PERMISSIONS)
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"\${unit}\")")
endforeach()
add_custom_target(manuals ALL DEPENDS requal.1 requal-agent.1)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME requal-agent)
# With these, a node can run a bare-metal job.
install(TARGETS requal-fabric requal-gpu-tests requal-host-tests requal-ib-tests requal-nccl-tests
                requal-storage-tests DESTINATION ${libexec})
install(FILES completion/zsh DESTINATION ${data}/zsh/site-functions RENAME _requal)
install(FILES examples/agent.env DESTINATION ${data}/requal/examples)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME requal)
install(TARGETS requal-worker DESTINATION ${libexec})
install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME requal.conf)
install(FILES systemd/tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME requal.conf)
install(DIRECTORY examples grafana kubernetes prometheus slurm DESTINATION ${data}/requal
        USE_SOURCE_PERMISSIONS PATTERN agent.env EXCLUDE PATTERN *_test.* EXCLUDE)
install(FILES ../README.md TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)

requal_test(packaging_test SOURCES chart_test.cpp examples_test.cpp install_test.cpp LINK lab schedulers)
requal_test(node_test STAND_INS SOURCES node_test.cpp preflight_test.cpp LINK lab schedulers)
if(REQUAL_GPU_TESTS)
  add_dependencies(node_test manuals)
  target_sources(long_test PRIVATE arm64_test.cpp kubelet_test.cpp)
  target_compile_definitions(long_test PRIVATE REQUAL_STAND_IN_DIR="${REQUAL_STAND_IN_DIR}")
endif()
if(REQUAL_TESTS)
  add_dependencies(packaging_test manuals)
  target_sources(long_test PRIVATE user_test.cpp)
  add_dependencies(long_test manuals)
endif()
