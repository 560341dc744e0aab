add_subdirectory(baselines)
add_subdirectory(image)
add_subdirectory(parts)
add_subdirectory(queue)
add_subdirectory(vm)
add_subdirectory(passthrough)

requal_library(validation PUBLIC baselines harness image part_tracking passthrough queue store vm)
requal_test(validation_test SOURCES machine_test.cpp peer_selector_test.cpp settlement_test.cpp LINK lab)
requal_test(validation_vm_test VM
  SOURCES erasure_test.cpp guest_watch_test.cpp hooks_test.cpp peers_test.cpp recovery_test.cpp
          remote_test.cpp routed_test.cpp image/digests_test.cpp passthrough/boot_test.cpp
  LINK http lab pugixml::pugixml)

add_subdirectory(jobs)
