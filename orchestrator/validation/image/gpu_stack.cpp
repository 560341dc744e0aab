#include "orchestrator/validation/image/gpu_stack.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace requal {

int cuda_of_checks() { return REQUAL_CUDA_MAJOR; }

std::vector<Shortcoming> shortcomings(const std::optional<GpuStack>& stack, const Parts& parts) {
  if (parts_of_kinds(parts, {PartKind::gpu}).empty()) {
    return {};
  }
  if (!stack) {
    return {{"no-gpu-image", "no image with NVIDIA's driver has been built"}};
  }
  std::vector<Shortcoming> found;
  const int oldest_driver = cuda_of_checks() >= 13 ? 580 : 525;
  if (parse_number(stack->driver.substr(0, stack->driver.find('.'))) < oldest_driver) {
    found.push_back({"driver-too-old",
                     fmt::format("the image's driver is {}, and its checks need {} or later, being "
                                 "built for CUDA {}",
                                 stack->driver, oldest_driver, cuda_of_checks())});
  }
  Strings lacking;
  for (const Lack& lack : stack->lacks) {
    if (std::ranges::any_of(parts, [&](const Part& part) {
          return part.kind == lack.part && part.pci_id.starts_with(lack.vendor);
        })) {
      lacking.push_back(lack.name);
    }
  }
  if (stack->cuda != cuda_of_checks()) {
    lacking.push_back(fmt::format("the libraries of CUDA {}", cuda_of_checks()));
  }
  if (!lacking.empty()) {
    found.push_back({"image-lacks", "the GPU image lacks " + join(lacking)});
  }
  return found;
}

}  // namespace requal
