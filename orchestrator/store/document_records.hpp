#pragma once
// Profiles and plans that were stored under a name.
#include "orchestrator/store/store.hpp"

namespace requal {

BOOST_DEFINE_ENUM_CLASS(DocumentKind, profile, plan)

class DocumentRecords : public Book {
 public:
  DocumentRecords(Transaction& transaction, DocumentKind kind);

  // In order.
  Strings names();
  std::optional<std::string> text(const std::string& name);
  void save(const std::string& name, const std::string& text);
  void remove(const std::string& name);
  // One host that has this profile, or one pool that requires this plan.
  std::optional<std::string> first_user(const std::string& name);
  // Each profile that a host has, which may be a file.
  Strings profiles_of_hosts();

 private:
  std::string kind_;
  bool holds_plans_;
};

}  // namespace requal
