// Profiles, plans, and the checks that they name.
#include <memory>

#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "results/table.hpp"
#include "results/units.hpp"

namespace requal::cli {
namespace {

struct Arguments {
  std::string reference;
};

template <class Load>
ExitStatus list_documents(const Session& session, const std::string& key,
                          const EmbeddedFiles& files, Load load) {
  const Catalog catalog = session.catalog();
  json::array listed;
  std::vector<Strings> rows;
  for (const auto& entry : files) {
    const auto document = load(entry.first, catalog);
    rows.push_back({document.name, document.description});
    listed.push_back(json::object{{"name", document.name}, {"description", document.description}});
  }
  return session.print(json::object{{key, listed}}, format_table(rows));
}

template <class Document>
ExitStatus show_document(const Session& session, const Document& document) {
  return session.print(json::object{{"name", document.name}, {"text", document.text}},
                       document.text);
}

ExitStatus list_checks(const Session& session) {
  json::array listed;
  std::string text;
  for (const BuiltInCheck& check : session.catalog()) {
    const CheckDefinition& definition = check.definition;
    Strings settings;
    for (const Setting& setting : definition.settings) {
      settings.push_back(setting.name + ": " + format_quantity(setting.standard, setting.unit));
    }
    Strings figures;
    for (const Figure& figure : definition.figures) {
      figures.push_back(figure.unit.empty() ? figure.name : figure.name + " (" + figure.unit + ")");
    }
    text += fmt::format("{}: {}\n", definition.name, definition.summary) +
            format_table({{"settings", settings.empty() ? "none" : join(settings)},
                          {"figures", join(figures)}},
                         "  ");
    listed.push_back(json::object{{"name", definition.name},
                                  {"summary", definition.summary},
                                  {"settings", to_json(definition.settings)},
                                  {"figures", to_json(definition.figures)}});
  }
  return session.print(json::object{{"checks", listed}}, text);
}

}  // namespace

Commands document_commands() {
  const auto given = std::make_shared<Arguments>();
  const Option reference{"NAME", "A built-in name, or a file", &given->reference, true};
  return {
      {"profile", "What a kind of host must contain and reach"},
      {"profile list",
       "List the built-in profiles",
       {},
       [](Session& session) {
         return list_documents(session, "profiles", built_in_profiles(), load_profile);
       }},
      {"profile show",
       "Check a profile, and print it",
       {reference},
       [given](Session& session) {
         return show_document(session, load_profile(given->reference, session.catalog()));
       }},
      {"plan", "Which checks run, in what order, for how long"},
      {"plan list",
       "List the built-in plans",
       {},
       [](Session& session) {
         return list_documents(session, "plans", built_in_plans(), load_plan);
       }},
      {"plan show",
       "Check a plan, and print it",
       {reference},
       [given](Session& session) {
         return show_document(session, load_plan(given->reference, session.catalog()));
       }},
      {"check list", "List the checks, with their settings and figures", {}, list_checks},
  };
}

}  // namespace requal::cli
