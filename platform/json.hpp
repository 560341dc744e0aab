#pragma once
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include <boost/describe/members.hpp>
#include <boost/json/value.hpp>

#include "platform/described.hpp"

namespace requal {

namespace json = boost::json;

// JSON that is malformed, or not of the shape that its reader needs.
class JsonError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

json::value parse_json(std::string_view text);
// Always valid JSON, with numbers as people write them.
std::string dump_json(const json::value& value);
std::string pretty_json(const json::value& value);

const json::object& as_object(const json::value& value);
const json::array& as_array(const json::value& value);
std::string as_text(const json::value& value);
double as_number(const json::value& value);
bool as_bool(const json::value& value);
// Null if `object` lacks the key.
const json::value* find_member(const json::value& object, std::string_view key);
const json::value& member(const json::value& object, std::string_view key);
// Empty if `object` lacks the key or holds null there.
std::string text_member(const json::value& object, std::string_view key);

namespace json_detail {
template <class T>
concept Text = std::is_same_v<T, std::string> || std::is_same_v<T, std::filesystem::path>;
template <class T>
concept Optional = requires(T value) { value.has_value(); };
template <class T>
concept Map = requires { typename T::mapped_type; };
template <class T>
concept List = requires(T value) { value.emplace_back(); };
template <class T>
using Members = boost::describe::describe_members<T, boost::describe::mod_public>;
}  // namespace json_detail

// Converts described structs and enums, and standard containers of them.
template <class T>
json::value to_json(const T& value);

// Absent members keep their defaults and unknown ones are passed over, so a struct can gain a
// member and still read what an earlier release stored. Throws JsonError.
template <class T>
T from_json(const json::value& value);

// Compiled once for each type of member, where inlining would compile them for each member.
namespace json_detail {
template <class T>
[[gnu::noinline]] void write_member(json::object& object, const char* name, const T& value) {
  object.emplace(name, to_json(value));
}

template <class T>
[[gnu::noinline]] void read_member(const json::value& object, const char* name, T& target) {
  if (const json::value* found = find_member(object, name)) {
    target = from_json<T>(*found);
  }
}

template <class T, template <class...> class List, class... Field>
json::value write_members(const T& value, List<Field...> /*fields*/) {
  json::object object(sizeof...(Field));
  (write_member(object, Field::name, value.*Field::pointer), ...);
  return object;
}

template <class T, template <class...> class List, class... Field>
void read_members([[maybe_unused]] const json::value& object, T& result,
                  List<Field...> /*fields*/) {
  (read_member(object, Field::name, result.*Field::pointer), ...);
}
}  // namespace json_detail

template <class T>
json::value to_json(const T& value) {
  if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, json::value>) {
    return value;
  } else if constexpr (json_detail::Text<T>) {
    return json::string(std::string(value));
  } else if constexpr (std::is_enum_v<T>) {
    return json::string(name_of(value));
  } else if constexpr (json_detail::Optional<T>) {
    return value.has_value() ? to_json(*value) : json::value();
  } else if constexpr (json_detail::List<T>) {
    json::array array;
    for (const auto& item : value) {
      array.push_back(to_json(item));
    }
    return array;
  } else if constexpr (json_detail::Map<T>) {
    json::object object;
    for (const auto& [key, item] : value) {
      object[key] = to_json(item);
    }
    return object;
  } else {
    return json_detail::write_members(value, json_detail::Members<T>());
  }
}

template <class T>
T from_json(const json::value& value) {
  T result{};
  if constexpr (std::is_same_v<T, json::value>) {
    result = value;
  } else if constexpr (std::is_same_v<T, bool>) {
    result = as_bool(value);
  } else if constexpr (std::is_arithmetic_v<T>) {
    boost::system::error_code error;
    result = value.to_number<T>(error);
    if (error) {
      throw JsonError("expected a number in range");
    }
  } else if constexpr (json_detail::Text<T>) {
    result = as_text(value);
  } else if constexpr (std::is_enum_v<T>) {
    const auto named = enum_named<T>(as_text(value));
    if (!named) {
      throw JsonError("unknown word " + dump_json(value));
    }
    result = *named;
  } else if constexpr (json_detail::Optional<T>) {
    if (!value.is_null()) {
      result = from_json<typename T::value_type>(value);
    }
  } else if constexpr (json_detail::List<T>) {
    for (const json::value& item : as_array(value)) {
      result.push_back(from_json<typename T::value_type>(item));
    }
  } else if constexpr (json_detail::Map<T>) {
    for (const auto& entry : as_object(value)) {
      result[entry.key()] = from_json<typename T::mapped_type>(entry.value());
    }
  } else {
    json_detail::read_members(value, result, json_detail::Members<T>());
  }
  return result;
}

template <class T>
std::string encode(const T& value) {
  return dump_json(to_json(value));
}

template <class T>
T decode(std::string_view text) {
  return from_json<T>(parse_json(text));
}

}  // namespace requal
