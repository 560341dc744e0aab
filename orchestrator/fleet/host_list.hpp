#pragma once
#include "platform/text.hpp"

namespace requal {

// "gpu[001-004,9],r[1-2]-n[1-8]" as Slurm reads it, in order and each name once. Throws InputError,
// also past 200,000 names.
Strings expand_host_list(const std::string& list);
// A list that has `new_name` where this one has `name`, or neither if `new_name` is empty. One that
// lacks `name` stays as it was written.
std::string replace_in_host_list(const std::string& list, const std::string& name,
                                 const std::string& new_name);

}  // namespace requal
