#include "results/ocp.hpp"

#include <cmath>

#include <fmt/format.h>

#include "platform/clock.hpp"

namespace requal::ocp {
namespace {

constexpr std::string_view kScopeExtension = "requal.attempt";
constexpr std::string_view kCaveatExtension = "requal.not-checked";

// OCP spells our enumerators in upper case.
template <class Enum>
json::value write_word(Enum value) {
  return json::string(upper(name_of(value)));
}

template <class Enum>
Enum read_word(const json::value& word) {
  return from_json<Enum>(json::string(lower(as_text(word))));
}

json::value write_requirement(const Requirement& requirement) {
  if (requirement.values.size() == 1) {
    return json::object{{"type", write_word(requirement.comparison)},
                        {"value", write_value(requirement.values.front())}};
  }
  // The specification allows a list here and its schema does not, so a list goes in the metadata.
  json::array values;
  for (const Value& value : requirement.values) {
    values.push_back(write_value(value));
  }
  return json::object{{"type", write_word(requirement.comparison)},
                      {"value", dump_json(values)},
                      {"metadata", json::object{{"requal.values", values}}}};
}

Requirement read_requirement(const json::value& validator) {
  const json::value* metadata = find_member(validator, "metadata");
  const json::value* list = metadata != nullptr && metadata->is_object()
                                ? find_member(*metadata, "requal.values")
                                : nullptr;
  const json::value& given = list != nullptr ? *list : member(validator, "value");
  Requirement requirement{.comparison = read_word<Comparison>(member(validator, "type"))};
  if (!given.is_array()) {
    requirement.values.push_back(read_value(given));
    return requirement;
  }
  for (const json::value& item : given.get_array()) {
    requirement.values.push_back(read_value(item));
  }
  return requirement;
}

json::value write_measurement(const Measurement& measurement) {
  json::object body{{"name", measurement.name},
                    {"value", write_value(measurement.value)},
                    {"hardwareInfoId", measurement.part}};
  if (!measurement.unit.empty()) {
    body["unit"] = measurement.unit;
  }
  if (!measurement.requirements.empty()) {
    json::array& validators = body["validators"].emplace_array();
    for (const Requirement& requirement : measurement.requirements) {
      validators.push_back(write_requirement(requirement));
    }
  }
  return body;
}

std::optional<Report> read_extension(const json::value& extension) {
  const std::string name = text_member(extension, "name");
  if (name == kScopeExtension) {
    return from_json<AttemptScope>(member(extension, "content"));
  }
  if (name == kCaveatExtension) {
    return Caveat{text_member(member(extension, "content"), "message")};
  }
  return std::nullopt;
}

}  // namespace

std::string raw_file_path(const std::string& attempt_id, const std::string& name) {
  return fmt::format("raw/{}/{}", attempt_id, name);
}

Value read_value(const json::value& value) {
  if (value.is_number()) {
    return as_number(value);
  }
  if (value.is_bool()) {
    return value.get_bool();
  }
  return as_text(value);
}

json::value write_value(const Value& value) {
  if (const auto* number = std::get_if<double>(&value);
      number != nullptr && !std::isfinite(*number)) {
    return "NaN";  // JSON has no such number, and the judge passes no such text
  }
  return std::visit([](const auto& held) { return to_json(held); }, value);
}

Measurement read_measurement(const json::value& artifact) {
  Measurement measurement{.part = text_member(artifact, "hardwareInfoId"),
                          .name = as_text(member(artifact, "name")),
                          .value = std::string(),
                          .unit = text_member(artifact, "unit")};
  if (const json::value* value = find_member(artifact, "value")) {
    measurement.value = read_value(*value);
  }
  if (const json::value* list = find_member(artifact, "validators");
      list != nullptr && !list->is_null()) {
    for (const json::value& validator : as_array(*list)) {
      measurement.requirements.push_back(read_requirement(validator));
    }
  }
  return measurement;
}

Problem read_problem(const json::value& error) {
  return {as_text(member(error, "symptom")), text_member(error, "message")};
}

json::value write_problem(const Problem& problem) {
  return json::object{{"symptom", problem.symptom}, {"message", problem.message}};
}

json::value write_report(const std::string& attempt_id, const Report& report) {
  json::object artifact{{"testStepId", attempt_id}};
  const auto put = [&](std::string_view kind, json::object body) {
    artifact[kind] = std::move(body);
  };
  std::visit(
      Overloaded{
          [&](const AttemptStart& start) { put("testStepStart", {{"name", start.check}}); },
          [&](const AttemptScope& scope) {
            put("extension", {{"name", kScopeExtension}, {"content", to_json(scope)}});
          },
          [&](const Measurement& item) { artifact["measurement"] = write_measurement(item); },
          [&](const Diagnosis& item) {
            put("diagnosis", {{"verdict", item.code},
                              {"type", write_word(item.type)},
                              {"message", item.message},
                              {"hardwareInfoId", item.part}});
          },
          [&](const Problem& problem) { artifact["error"] = write_problem(problem); },
          [&](const Caveat& caveat) {
            put("extension", {{"name", kCaveatExtension},
                              {"content", json::object{{"message", caveat.message}}}});
          },
          [&](const Remark& item) {
            put("log", {{"severity", "INFO"}, {"message", item.message}});
          },
          [&](const RawFile& file) {
            put("file", {{"displayName", file.name},
                         {"uri", raw_file_path(attempt_id, file.name)},
                         {"isSnapshot", true}});
          },
          [&](const AttemptEnd& end) {
            put("testStepEnd", {{"status", write_word(end.completion)}});
          }},
      report);
  return artifact;
}

std::optional<Report> read_report(const json::value& step_artifact) {
  if (const auto* start = find_member(step_artifact, "testStepStart")) {
    return AttemptStart{as_text(member(*start, "name"))};
  }
  if (const auto* end = find_member(step_artifact, "testStepEnd")) {
    return AttemptEnd{read_word<Completion>(member(*end, "status"))};
  }
  if (const auto* measurement = find_member(step_artifact, "measurement")) {
    return read_measurement(*measurement);
  }
  if (const auto* diagnosis = find_member(step_artifact, "diagnosis")) {
    return Diagnosis{.part = text_member(*diagnosis, "hardwareInfoId"),
                     .type = read_word<DiagnosisType>(member(*diagnosis, "type")),
                     .code = as_text(member(*diagnosis, "verdict")),
                     .message = text_member(*diagnosis, "message")};
  }
  if (const auto* error = find_member(step_artifact, "error")) {
    return read_problem(*error);
  }
  if (const auto* log = find_member(step_artifact, "log")) {
    return Remark{text_member(*log, "message")};
  }
  if (const auto* file = find_member(step_artifact, "file")) {
    return RawFile{text_member(*file, "displayName")};
  }
  if (const auto* extension = find_member(step_artifact, "extension")) {
    return read_extension(*extension);
  }
  if (find_member(step_artifact, "measurementSeriesEnd") == nullptr) {
    throw JsonError("not a known kind of test step artifact");
  }
  return std::nullopt;
}

std::string LineWriter::schema_version() {
  return line("schemaVersion", json::object{{"major", 2}, {"minor", 0}});
}

std::string LineWriter::run_artifact(std::string_view kind, const json::value& body) {
  return line("testRunArtifact", json::object{{kind, body}});
}

std::string LineWriter::step_artifact(const std::string& attempt_id, const Report& report) {
  return line("testStepArtifact", write_report(attempt_id, report));
}

std::string LineWriter::line(std::string_view kind, const json::value& body) {
  return dump_json(json::object{{kind, body},
                                {"sequenceNumber", next_number_++},
                                {"timestamp", format_time(unix_now_ms())}}) +
         "\n";
}

}  // namespace requal::ocp
