#include "orchestrator/remediation/stored_state.hpp"

#include "orchestrator/store/engine_records.hpp"
#include "platform/json_append.hpp"

namespace requal::remediation {
namespace {

struct ChangedKeys {
  Strings clusters;
  Strings nodes;
  Strings hosts;
  Strings jobs;
  Strings memos;

  bool operator==(const ChangedKeys&) const = default;
};
BOOST_DESCRIBE_STRUCT(ChangedKeys, (), (clusters, nodes, hosts, jobs, memos))

template <class Visit>
void for_each_kind_of_record(Visit visit) {
  visit("cluster", &State::clusters, &Changes::clusters, &ChangedKeys::clusters);
  visit("node", &State::nodes, &Changes::nodes, &ChangedKeys::nodes);
  visit("host", &State::hosts, &Changes::hosts, &ChangedKeys::hosts);
  visit("job", &State::jobs, &Changes::jobs, &ChangedKeys::jobs);
  visit("memo", &State::memos, &Changes::memos, &ChangedKeys::memos);
}

}  // namespace

State load_state(Transaction& store, const Changes* keys) {
  State state;
  for_each_kind_of_record([&](const char* kind, auto records, auto names, auto /*listed*/) {
    EngineBook(store).read(kind, keys != nullptr ? &(keys->*names) : nullptr,
                           [&](const std::string& name, const std::string& text) {
                             auto& record = (state.*records)[name];
                             record = decode<std::remove_reference_t<decltype(record)>>(text);
                           });
  });
  return state;
}

void save_changes(Transaction& store, const State& state, const Changes& changes) {
  EngineBook book(store);
  for_each_kind_of_record([&](const char* kind, auto records, auto names, auto /*listed*/) {
    for (const std::string& name : changes.*names) {
      if (const auto found = (state.*records).find(name); found != (state.*records).end()) {
        std::string text;
        append_json(text, found->second);
        book.save(kind, name, std::move(text));
      } else {
        book.remove(kind, name);
      }
    }
  });
  for (const auto& [id, repair] : changes.repairs) {
    RepairRow row{id, repair.cluster, repair.node, repair.is_open()};
    append_json(row.record, repair);
    book.save(std::move(row));
  }
  for (const Event& event : changes.events) {
    store.add_event(event);
  }
}

std::optional<Repair> find_repair(Transaction& store, int64_t id) {
  const std::optional<std::string> text = EngineBook(store).repair(id);
  return text ? std::optional(decode<Repair>(*text)) : std::nullopt;
}

std::vector<Repair> find_repairs(Transaction& store, const Filter& filter) {
  std::vector<Repair> repairs;
  for (const std::string& text : EngineBook(store).repairs(filter)) {
    repairs.push_back(decode<Repair>(text));
  }
  return repairs;
}

int64_t announce_changes(Transaction& store, int64_t old_version, const Changes& keys) {
  ChangedKeys changed;
  for_each_kind_of_record([&](const char* /*kind*/, auto /*records*/, auto names, auto listed) {
    (changed.*listed).assign((keys.*names).begin(), (keys.*names).end());
  });
  if (changed == ChangedKeys()) {
    return old_version;
  }
  EngineBook(store).announce(old_version + 1, encode(changed));
  return old_version + 1;
}

std::optional<int64_t> changes_since(Transaction& store, int64_t version, Changes& keys) {
  EngineBook book(store);
  const int64_t newest = book.version();
  const Strings announced = newest == version ? Strings() : book.announced_since(version);
  if (std::ssize(announced) != newest - version) {
    return std::nullopt;
  }
  for (const std::string& text : announced) {
    const auto changed = decode<ChangedKeys>(text);
    for_each_kind_of_record([&](const char* /*kind*/, auto /*records*/, auto names, auto listed) {
      (keys.*names).insert((changed.*listed).begin(), (changed.*listed).end());
    });
  }
  return newest;
}

}  // namespace requal::remediation
