#include "driver/completion.h"

#include <fmt/core.h>

namespace tdsl::driver {
namespace {

std::string spaced(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : " ") + word;
  return text;
}

template <class Outline>
std::string names_of(const std::vector<Outline>& outlines) {
  std::vector<std::string> names;
  names.reserve(outlines.size());
  for (const Outline& outline : outlines) names.push_back(outline.name);
  return spaced(names);
}

std::string bash_script(const std::vector<CommandOutline>& commands) {
  std::string values;
  std::string options;
  for (const CommandOutline& command : commands) {
    options += fmt::format("    {}/*/-*) offers='{}' ;;\n", command.name, names_of(command.options));
    for (const OptionOutline& option : command.options) {
      if (option.choices.empty()) continue;
      values += fmt::format("    {}/{}/*) offers='{}' ;;\n", command.name, option.name, spaced(option.choices));
    }
  }
  return fmt::format(R"(_tdsl() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} offers=
  case ${{COMP_WORDS[1]}}/${{COMP_WORDS[COMP_CWORD-1]}}/$word in
{}{}  esac
  [ "$COMP_CWORD" -eq 1 ] && offers='{} --help --version'
  COMPREPLY=($(compgen -W "$offers" -- "$word"))
}}
complete -o default -F _tdsl tdsl
)",
                     values, options, names_of(commands));
}

std::string fish_script(const std::vector<CommandOutline>& commands) {
  std::string script = fmt::format("complete -c tdsl -f -n __fish_use_subcommand -a '{}'\n", names_of(commands));
  for (const CommandOutline& command : commands) {
    for (const OptionOutline& option : command.options) {
      script += fmt::format("complete -c tdsl -n '__fish_seen_subcommand_from {}' -l {}{}{}\n", command.name,
                            option.name.substr(2), option.takes_value ? " -r" : "",
                            option.choices.empty() ? "" : fmt::format(" -a '{}'", spaced(option.choices)));
    }
  }
  return script;
}

}  // namespace

std::string completion_script(const std::string& shell, const std::vector<CommandOutline>& commands) {
  if (shell == "fish") return fish_script(commands);
  constexpr const char* kZshAsBash =
      "(( $+functions[compdef] )) || { autoload -U compinit && compinit; }\n"
      "autoload -U +X bashcompinit && bashcompinit\n";
  return (shell == "zsh" ? kZshAsBash : "") + bash_script(commands);
}

}  // namespace tdsl::driver
