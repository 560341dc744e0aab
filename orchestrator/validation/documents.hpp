#pragma once
// Profiles and plans by name: built in, stored, or in a file of this machine.
#include "harness/plan.hpp"
#include "harness/profile.hpp"
#include "orchestrator/store/document_records.hpp"

namespace requal {

// A plan in a file can name any program, so `may_name_files` is true only for the state folder's
// owner, and for what a record holds. These throw InputError.
Plan plan_named(Transaction& transaction, const std::string& reference, const Catalog& catalog,
                bool may_name_files);
Profile profile_named(Transaction& transaction, const std::string& reference,
                      const Catalog& catalog, bool may_name_files);

struct DocumentInfo {
  std::string name;
  std::string description;
  bool is_stored = false;  // and not built in
};
BOOST_DESCRIBE_STRUCT(DocumentInfo, (), (name, description, is_stored))

// The built-in ones first.
std::vector<DocumentInfo> list_documents(Transaction& transaction, DocumentKind kind,
                                         const Catalog& catalog);

// These throw InputError, and the caller must then take back what was written. They return the name
// as it is stored.
std::string store_document(Transaction& transaction, DocumentKind kind, const std::string& given,
                           const std::string& text, const Catalog& catalog);
std::string delete_document(Transaction& transaction, DocumentKind kind, const std::string& given,
                            const Catalog& catalog);

}  // namespace requal
