#include "platform/usage_text.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "platform/identity.hpp"

namespace requal {
namespace {

bool is_positional(const Option& option) { return !option.name.starts_with('-'); }

bool takes_value(const Option& option) { return !std::holds_alternative<bool*>(option.target); }

// Plain hyphens and quotes, so that what is copied from the page can be typed.
std::string roff(std::string text) {
  for (const auto& [from, to] :
       {std::pair{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}, {"\n", " "}}) {
    text = replace_all(std::move(text), from, to);
  }
  return text.starts_with('.') ? "\\&" + text : text;
}

std::string label_of(const Option& option) {
  const std::string more = std::holds_alternative<Strings*>(option.target) ? "..." : "";
  if (is_positional(option)) {
    return fmt::format("\\fI{}\\fR{}", roff(option.name), more);
  }
  const char* value = std::holds_alternative<int*>(option.target) ? "NUMBER" : "TEXT";
  return fmt::format("\\fB{}\\fR{}", roff(option.name),
                     takes_value(option) ? fmt::format(" \\fI{}\\fR", value) : "");
}

std::string synopsis_of(const std::string& program, const Usage& usage) {
  Strings words{roff(program + " " + usage.path)};
  for (const Option& option : usage.options) {
    if (option.required) {
      words.push_back(label_of(option));
    } else if (is_positional(option)) {
      words.push_back("[" + label_of(option) + "]");
    }
  }
  return join(words, " ");
}

std::string option_list(const Usage& usage) {
  std::string text;
  for (const Option& option : usage.options) {
    text += fmt::format(".TP\n{}\n{}\n", label_of(option), roff(option.help));
  }
  return text;
}

std::string parent_of(const Usage& usage) {
  const size_t space = usage.path.rfind(' ');
  return space == std::string::npos ? "" : usage.path.substr(0, space);
}

// A group's commands stay together, wherever they were declared.
std::vector<const Usage*> by_group(const std::vector<Usage>& usages) {
  std::vector<const Usage*> ordered;
  for (const Usage& first : usages) {
    for (const Usage& usage : usages) {
      if (!first.path.empty() && parent_of(first).empty() &&
          (&usage == &first || parent_of(usage) == first.path)) {
        ordered.push_back(&usage);
      }
    }
  }
  return ordered;
}

// Its own, and the program's.
std::vector<Option> options_of(const Usage& command, const Usage& program) {
  std::vector<Option> options = command.options;
  if (&command != &program) {
    options.insert(options.end(), program.options.begin(), program.options.end());
  }
  options.push_back({"--help", "Say what this takes", static_cast<bool*>(nullptr)});
  if (&command == &program) {
    options.push_back({"--version", "Print the version", static_cast<bool*>(nullptr)});
  }
  std::erase_if(options, is_positional);
  return options;
}

}  // namespace

std::string manual_page(const std::string& program, const std::vector<Usage>& usages,
                        const std::string& footer) {
  const Usage& whole = usages.at(0);
  std::string page = fmt::format(
      ".TH {0} 1 \"\" \"requal {1}\"\n.nh\n.ad l\n.SH NAME\n{2} \\- {3}\n"
      ".SH SYNOPSIS\n\\fB{2}\\fR \\fICOMMAND\\fR [\\fIOPTION\\fR]...\n.SH OPTIONS\n{4}.SH "
      "COMMANDS\n",
      roff(upper(program)), requal_version(), roff(program), roff(whole.help),
      option_list({.options = options_of(whole, whole)}));
  for (const Usage* usage : by_group(usages)) {
    page += fmt::format(".SS {}\n{}\n{}", synopsis_of(program, *usage), roff(usage->help),
                        option_list(*usage));
  }
  return page + fmt::format(".SH EXIT STATUS\n{}\n", roff(footer));
}

std::string command_table(const std::vector<Usage>& usages) {
  std::string table = "| Command | Does | Options |\n|---|---|---|\n";
  for (const Usage* usage : by_group(usages)) {
    Strings words{usage->path};
    Strings others;
    for (const Option& option : usage->options) {
      const std::string name = split(option.name, ",").back();
      if (is_positional(option)) {
        const std::string label =
            name + (std::holds_alternative<Strings*>(option.target) ? "..." : "");
        words.push_back(option.required ? label : "[" + label + "]");
      } else if (option.required) {
        words.push_back(name + " " + upper(name.substr(2)));
      } else {
        others.push_back("`" + name + "`");
      }
    }
    if (!usage->is_group) {
      table += fmt::format("| `{}` | {} | {} |\n", join(words, " "),
                           replace_all(usage->help, "|", "\\|"), join(others, " "));
    }
  }
  return table;
}

std::string completions(const std::vector<Usage>& usages, Strings words) {
  const std::string typed = words.empty() ? "" : words.back();
  words.resize(std::max<size_t>(words.size(), 1) - 1);
  const Usage* command = &usages.at(0);
  bool value_is_due = false;
  for (const std::string& word : words) {
    // bash makes three words of --plan=quick.
    if (std::exchange(value_is_due, word == "=")) {
      continue;
    }
    const std::vector<Option> options = options_of(*command, usages[0]);
    const std::string path = command->path.empty() ? word : command->path + " " + word;
    if (const auto option = std::ranges::find(options, word, &Option::name);
        option != options.end()) {
      value_is_due = takes_value(*option);
    } else if (const auto next = std::ranges::find(usages, path, &Usage::path);
               next != usages.end()) {
      command = &*next;
    }
  }
  std::string lines;
  const auto offer = [&](const std::string& word, const std::string& help) {
    if (!value_is_due && word.starts_with(typed)) {
      lines += fmt::format("{}\t{}\n", word, printable(help));
    }
  };
  for (const Usage& usage : usages) {
    if (!usage.path.empty() && parent_of(usage) == command->path) {
      offer(split(usage.path, " ").back(), usage.help);
    }
  }
  if (typed.starts_with('-')) {
    for (const Option& option : options_of(*command, usages[0])) {
      offer(option.name, option.help);
    }
  }
  return lines;
}

}  // namespace requal
