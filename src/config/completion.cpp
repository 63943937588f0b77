#include "ethidx/config/completion.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/config/option_table.hpp"

namespace ethidx::config {
namespace {

/// The option that `word` names, if a value must follow it.
const Option* option_with_value(std::string_view word) {
  if (!word.starts_with("--")) return nullptr;
  const auto* const option = std::ranges::find(option_table, word.substr(2), &Option::name);
  return option == option_table.end() || option->type == Option::Type::toggle ? nullptr : option;
}

Completions values_of(const Option& option) {
  Completions values{.is_path = option.type == Option::Type::path};
  for (const std::string_view value : split(option.suggestions, ' ')) {
    if (!value.empty()) values.words.emplace_back(value);
  }
  return values;
}

Completions command_names() {
  Completions names;
  for (const CommandInfo& command : command_table) {
    if (!command.name.empty()) names.words.emplace_back(command.name);
  }
  return names;
}

/// Flags may come before the command, so all are offered until one is known.
Completions flags_of(const CommandInfo* command) {
  Completions flags;
  for (const Option& option : option_table) {
    if (command == nullptr || option.commands.contains(command->id))
      flags.words.push_back(fmt::format("--{}", option.name));
  }
  return flags;
}

}  // namespace

Completions complete(std::span<const std::string> typed) {
  if (typed.empty()) return command_names();
  const Option* awaiting_value = nullptr;
  const CommandInfo* command = nullptr;
  std::string_view previous;
  for (const std::string& word : typed.first(typed.size() - 1)) {
    // bash splits --flag=value into three words.
    if (word == "=") continue;
    const auto* const named = std::ranges::find(command_table, word, &CommandInfo::name);
    if (command == nullptr && awaiting_value == nullptr && named != command_table.end()) command = named;
    awaiting_value = option_with_value(word);
    previous = word;
  }

  if (awaiting_value != nullptr) return values_of(*awaiting_value);
  if (typed.back().starts_with('-')) return flags_of(command);
  if (previous.empty() || previous == "help") return command_names();
  if (previous == "signatures") return {{"import"}};
  if (previous == "import") return {.is_path = true};
  return flags_of(command);
}

}  // namespace ethidx::config
