#pragma once
#include "orchestrator/store/store.hpp"

namespace requal {

struct HostBrief {
  std::string name;  // as the store spells it
  HostState state = HostState::unverified;
  bool is_emulated = false;
};

// For lists and imports that name many hosts: decoding each one's parts would be most of their
// work.
class HostBriefBook : public Book {
 public:
  using Book::Book;

  // Finds and throws as Transaction::host() does.
  HostBrief brief(const std::string& name);
};

}  // namespace requal
