#include "host-tests/checks.hpp"

int main(int argc, char** argv) {
  namespace host = requal::host;
  return requal::check_main(argc, argv,
                            {host::inventory_check(), host::memory_check(), host::cpu_check()});
}
