#pragma once
// JSON Schema of a described type, as to_json() writes it.
#include "platform/json.hpp"

namespace requal::api {

template <class T>
json::object schema_of() {
  if constexpr (std::is_same_v<T, json::value>) {
    return {};
  } else if constexpr (std::is_arithmetic_v<T>) {
    return {{"type", std::is_same_v<T, bool> ? "boolean"
                     : std::is_integral_v<T> ? "integer"
                                             : "number"}};
  } else if constexpr (json_detail::Text<T>) {
    return {{"type", "string"}};
  } else if constexpr (std::is_enum_v<T>) {
    return {{"type", "string"}, {"enum", to_json(enum_names<T>())}};
  } else if constexpr (json_detail::Optional<T>) {
    return {{"anyOf",
             json::array{schema_of<typename T::value_type>(), json::object{{"type", "null"}}}}};
  } else if constexpr (json_detail::List<T>) {
    return {{"type", "array"}, {"items", schema_of<typename T::value_type>()}};
  } else if constexpr (json_detail::Map<T>) {
    return {{"type", "object"}, {"additionalProperties", schema_of<typename T::mapped_type>()}};
  } else {
    json::object properties;
    boost::mp11::mp_for_each<json_detail::Members<T>>([&](auto field) {
      properties[field.name] =
          schema_of<std::remove_reference_t<decltype(std::declval<T&>().*field.pointer)>>();
    });
    return {{"type", "object"}, {"properties", properties}};
  }
}

}  // namespace requal::api
