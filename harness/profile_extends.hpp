#pragma once
// A profile that is written as changes to another.
#include "harness/catalog.hpp"
#include "harness/document.hpp"

namespace requal {

// These can be extended, and describe no host by themselves.
EmbeddedFiles built_in_profile_bases();

// Merges into `profile` all that it extends, so that its `root` and its `text` stand alone. Throws
// InputError.
Document with_extended(Document profile, const Catalog& catalog, const DocumentSources& sources);

}  // namespace requal
