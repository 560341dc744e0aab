#pragma once
// Names of enumerators that were declared with BOOST_DEFINE_ENUM_CLASS. Those names, and the member
// names of described structs, are what files and the database hold: never rename one.
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <boost/describe/enumerators.hpp>
#include <boost/mp11/algorithm.hpp>

namespace requal {

template <class Enum, class Visit>
void for_each_enumerator(Visit visit) {
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>(
      [&](auto enumerator) { visit(enumerator.value, enumerator.name); });
}

template <class Enum>
std::string name_of(Enum value) {
  std::string found;
  for_each_enumerator<Enum>([&](Enum each, const char* name) {
    if (each == value) {
      found = name;
    }
  });
  return found;
}

template <class Enum>
std::optional<Enum> enum_named(std::string_view wanted) {
  std::optional<Enum> found;
  for_each_enumerator<Enum>([&](Enum each, const char* name) {
    if (wanted == name) {
      found = each;
    }
  });
  return found;
}

template <class Enum>
std::vector<std::string> enum_names() {
  std::vector<std::string> names;
  for_each_enumerator<Enum>([&](Enum, const char* name) { names.emplace_back(name); });
  return names;
}

}  // namespace requal
