#pragma once
// The engine's records and its repairs, as the JSON that the engine makes of them.
#include <functional>
#include <set>

#include "orchestrator/store/store.hpp"

namespace requal {

struct RepairRow {
  int64_t id = 0;
  std::string cluster;
  std::string node;
  bool is_open = false;
  std::string record;
};

class EngineBook : public Book {
 public:
  using Book::Book;
  using Reader = std::function<void(const std::string& name, const std::string& record)>;

  // Of `names`, those that exist; with none given, all of the kind.
  void read(const char* kind, const std::set<std::string>* names, const Reader& take);
  Strings cluster_names();
  void save(const char* kind, const std::string& name, std::string record);
  void remove(const char* kind, const std::string& name);

  void save(RepairRow repair);
  std::optional<std::string> repair(int64_t id);
  // Newest first.
  Strings repairs(const Filter& filter);

  // Each of several servers keeps its copy of the records up to date by these: a commit says what
  // it changed, under the next version. The last 50,000 or so are kept.
  int64_t version();
  void announce(int64_t version, const std::string& changed);
  Strings announced_since(int64_t version);
};

}  // namespace requal
