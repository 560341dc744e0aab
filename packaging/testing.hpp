#pragma once
// For tests only.
#include "orchestrator/server/api/testing.hpp"

namespace requal {

inline std::string output_of(const Strings& argv, const Strings& environment = {}) {
  return run_tool({.argv = argv, .environment = environment}, Seconds(150));
}

inline fs::path build_dir() { return fs::path(REQUAL_BIN_DIR).parent_path(); }

// Not compressed, which would take most of the time.
inline Strings make_packages(const fs::path& folder) {
  return split(output_of({REQUAL_SOURCE_DIR "/scripts/package", build_dir(), folder},
                         {"DPKG_DEB_COMPRESSOR_TYPE=none"}),
               "\n");
}

// Of `cmake --install`, and then moved.
inline fs::path install_into(const Scratch& scratch) {
  for (const char* component : {"requal", "requal-agent"}) {
    output_of({"cmake", "--install", build_dir(), "--component", component, "--prefix",
               scratch / "first"});
  }
  fs::rename(scratch / "first", scratch / "moved");
  return scratch / "moved";
}

}  // namespace requal
