#include "orchestrator/remediation/providers/recipe.hpp"

#include "orchestrator/remediation/providers/settings.hpp"
#include "platform/error.hpp"
#include "platform/json.hpp"

namespace requal::providers {
namespace {

constexpr size_t kMostSeedFileBytes = 16 * kMiB;
constexpr Seconds kSeedLimit{60};

}  // namespace

Recipe read_recipe(const ConfigNode& settings, const fs::path& folder) {
  const ConfigNode& image = settings.at("image");
  Recipe recipe{.image = file_at(settings, "image", folder),
                .user_data = file_at(settings, "user_data", folder),
                .network_config = file_at(settings, "network_config", folder)};
  try {
    image_format(recipe.image);
  } catch (const std::runtime_error& error) {
    image.fail(error.what());
  }
  for (const ConfigNode& entry : settings.entries_at("meta_data")) {
    if (is_one_of(entry.key(), {"instance-id", "local-hostname"})) {
      entry.fail(entry.key() + " is set for each node, and cannot be given");
    }
    recipe.meta_data[entry.key()] = entry.text();
  }
  return recipe;
}

std::string image_format(const fs::path& image) {
  constexpr size_t kBackingOffsetAt = 8;
  constexpr size_t kHeadBytes = 16;
  const std::string head = read_file(image, kHeadBytes);
  if (head.size() < kHeadBytes) {
    throw InputError(image.string() + " is too short to be a disk's image");
  }
  if (!head.starts_with("QFI\xfb")) {
    return "raw";
  }
  if (head.find_first_not_of('\0', kBackingOffsetAt) != std::string::npos) {
    throw InputError(image.string() + " has a backing file; flatten it with `qemu-img convert`");
  }
  return "qcow2";
}

fs::path make_seed(const Recipe& recipe, const std::string& node, const std::string& instance_id,
                   const fs::path& folder) {
  const fs::path tree = folder / "seed";
  std::map<std::string, std::string> meta_data = recipe.meta_data;
  meta_data["instance-id"] = instance_id;
  meta_data["local-hostname"] = node;
  write_file(tree / "meta-data", encode(meta_data) + "\n");  // JSON is YAML
  write_file(tree / "user-data", "");                        // a seed must have both
  for (const auto& [name, file] :
       {std::pair{"user-data", recipe.user_data}, {"network-config", recipe.network_config}}) {
    if (file.empty()) {
      continue;
    }
    if (fs::file_size(file) > kMostSeedFileBytes) {
      throw InputError(file.string() + " is over the limit of 16 MiB for a file in a seed");
    }
    write_file(tree / name, read_file(file, kMostSeedFileBytes));
  }
  run_tool({.argv = {"xorriso", "-no_rc", "-as", "mkisofs", "-quiet", "-volid", "cidata", "-joliet",
                     "-rock", "-output", "seed.iso", "seed"},
            .folder = folder},
           kSeedLimit);
  return folder / "seed.iso";
}

}  // namespace requal::providers
