#pragma once
// Builds XML as a tree, so that text stays text.
#include <initializer_list>
#include <sstream>
#include <string>
#include <utility>

#include <pugixml.hpp>

namespace requal::xml {

using Attributes = std::initializer_list<std::pair<const char*, std::string>>;

inline pugi::xml_node add(pugi::xml_node parent, const char* name, Attributes attributes = {},
                          const std::string& text = "") {
  pugi::xml_node node = parent.append_child(name);
  for (const auto& [key, value] : attributes) {
    node.append_attribute(key) = value.c_str();
  }
  if (!text.empty()) {
    node.text() = text.c_str();
  }
  return node;
}

inline std::string text_of(const pugi::xml_document& document) {
  std::ostringstream text;
  document.save(text, "  ", pugi::format_default | pugi::format_no_declaration);
  return text.str();
}

}  // namespace requal::xml
