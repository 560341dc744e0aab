#include "platform/options.hpp"

#include <iostream>
#include <map>
#include <sstream>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <unistd.h>

#include "platform/error.hpp"
#include "platform/file.hpp"
#include "platform/identity.hpp"
#include "platform/usage_text.hpp"

namespace requal {
namespace {

CLI::Option* add_option(CLI::App& app, const Option& option, bool* flag) {
  return app.add_flag(option.name, *flag, option.help);
}

CLI::Option* add_option(CLI::App& app, const Option& option, Strings* list) {
  return app.add_option(option.name, *list, option.help)
      ->allow_extra_args(!option.name.starts_with('-'));
}

template <class Value>
CLI::Option* add_option(CLI::App& app, const Option& option, Value* value) {
  return app.add_option(option.name, *value, option.help);
}

void print(const std::string& text) { write_all(STDOUT_FILENO, text, "standard output"); }

}  // namespace

std::optional<size_t> parse_command_line(const std::string& program,
                                         const std::vector<Usage>& usages,
                                         const std::string& footer, int argc, char** argv) {
  // For the build, the docs, and the shells' scripts in packaging/completion.
  if (const Strings words(argv + 1, argv + argc);
      !words.empty() && is_one_of(words[0], {"--manual", "--table", "--complete"})) {
    print(words[0] == "--manual"  ? manual_page(program, usages, footer)
          : words[0] == "--table" ? command_table(usages)
                                  : completions(usages, {words.begin() + 1, words.end()}));
    return std::nullopt;
  }
  CLI::App app(usages.at(0).help, program);
  app.footer(footer);
  app.set_version_flag("--version", program + " " + requal_version());
  app.fallthrough()->require_subcommand(0, 1);
  std::map<std::string, CLI::App*> apps{{"", &app}};
  for (const Usage& usage : usages) {
    if (const Strings words = split(usage.path, " "); !words.empty()) {
      apps[usage.path] =
          apps.at(words.size() > 1 ? words.front() : "")->add_subcommand(words.back(), usage.help);
    }
    for (const Option& option : usage.options) {
      std::visit([&](auto* target) { return add_option(*apps[usage.path], option, target); },
                 option.target)
          ->required(option.required);
    }
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    print(text.str());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw InputError(std::string(error.what()) + "; see --help");
  }
  // From the last, since a command may have commands of its own.
  for (size_t index = usages.size() - 1; index > 0; --index) {
    if (!usages[index].is_group && apps[usages[index].path]->parsed()) {
      return index;
    }
  }
  std::cerr << app.help();
  throw InputError("a command is needed");
}

}  // namespace requal
