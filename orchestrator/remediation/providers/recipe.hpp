#pragma once
// What a node is rebuilt from.
#include <map>

#include "platform/config.hpp"
#include "platform/file.hpp"

namespace requal::providers {

// Its files are read at each rebuild, so a site can renew an image or a join token in place.
struct Recipe {
  fs::path image;
  fs::path user_data;       // empty for none
  fs::path network_config;  // empty for none
  std::map<std::string, std::string> meta_data;
};

// Throws InputError.
Recipe read_recipe(const ConfigNode& settings, const fs::path& folder);

// "raw" or "qcow2". Throws InputError for an image that is not whole in its one file.
std::string image_format(const fs::path& image);

// Writes a seed for cloud-init's NoCloud source into `folder`, and returns its path. cloud-init
// sets a machine up once for each instance id.
fs::path make_seed(const Recipe& recipe, const std::string& node, const std::string& instance_id,
                   const fs::path& folder);

}  // namespace requal::providers
