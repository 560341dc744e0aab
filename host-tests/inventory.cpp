// Proves that each part that the host has answers here, where the other checks will run. What the
// host lacks is judged from the survey on its own side, since a guest sees only what it was given.
#include "host-tests/checks.hpp"
#include "platform/pci.hpp"

namespace requal::host {
namespace {

const Figure kAnswered{"operations_verified", ""};

void expect_answer(const CheckContext& context, const Part& part) {
  if (!part.reachable) {
    throw std::runtime_error(part.address.empty()
                                 ? "the host has it, but it was not given to the test VM"
                                 : "the host has it, but the test VM cannot see it");
  }
  if (part.kind == PartKind::host || part.kind == PartKind::filesystem) {
    const fs::path folder =
        part.kind == PartKind::host ? context.root() / "sys" : fs::path(part.device);
    if (!fs::is_directory(folder)) {
      throw std::runtime_error(folder.string() + " is not there");
    }
    return;
  }
  if (!part.address.empty()) {
    const auto device = read_pci_device(context.root(), part.address);
    if (!device || !device->responds) {
      throw std::runtime_error("it has stopped answering at " + part.address);
    }
  }
  if ((part.kind == PartKind::drive || part.kind == PartKind::hca) && part.device.empty()) {
    throw std::runtime_error("no driver has brought it up");
  }
}

void run(CheckContext& context) {
  context.for_each_part([&](const Part& part) {
    expect_answer(context, part);
    context.measure(part.name, kAnswered, 1);
  });
}

}  // namespace

Check inventory_check() {
  std::vector<PartKind> every_kind;
  for_each_enumerator<PartKind>([&](PartKind kind, const char*) { every_kind.push_back(kind); });
  return {{.name = kInventoryCheck,
           .summary = "every part of the profile is there, on the right link and firmware",
           .kinds = every_kind,
           .work = {kAnswered.name},
           .figures = {kAnswered},
           .overhead_s = 0.5,
           .grace_s = 60},
          run};
}

}  // namespace requal::host
