#pragma once
// Changes values in a person's YAML, and leaves its comments and layout as they are.
#include <memory>
#include <set>
#include <stdexcept>

#include "platform/text.hpp"

namespace requal::policies {

// The text has a form that cannot be changed in place, such as an anchor or a folded value.
class UneditableYaml : public std::runtime_error {
 public:
  UneditableYaml() : std::runtime_error("the YAML cannot be changed in place") {}
};

// Values are given as one line of YAML, with no quotes. Any member may throw UneditableYaml. An
// alias shares its anchor's text, so read the result to see that it means what was meant.
class YamlEditor {
 public:
  // Keys in lower case, and places in lists as numbers, all as in the text that was given.
  using Path = Strings;

  // ConfigNode::parse() must have accepted `text`.
  explicit YamlEditor(std::string_view text);
  ~YamlEditor();

  [[nodiscard]] bool has(const Path& path) const;
  // A new key goes last, but before `end`.
  void set(const Path& mapping, const std::string& key, const std::string& value);
  void remove(const Path& mapping, const std::string& key);
  // A lone value counts as a list of one. Something must be left.
  void edit_list(const Path& list, const std::set<size_t>& dropped, const Strings& added);

  [[nodiscard]] std::string text() const;

 private:
  struct Document;
  std::unique_ptr<Document> document_;
};

// The same values in a form that YamlEditor can change, with all comments gathered at the top.
// ConfigNode::parse() must have accepted `text`.
std::string plain_yaml(std::string_view text);

}  // namespace requal::policies
