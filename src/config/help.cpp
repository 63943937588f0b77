#include "ethidx/config/help.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/config/option_table.hpp"

namespace ethidx::config {
namespace {

constexpr size_t help_width = 110;
constexpr size_t command_column = 34;
constexpr size_t option_column = 29;

constexpr std::string_view introduction =
    R"(ethidx puts the events of an EVM or Aptos chain into PostgreSQL, decoded and verified.

Examples:
  ethidx --from latest-100 --to latest
  ethidx --from 18M --to +1000 --rpc https://eth.example/KEY --db postgresql://localhost/chain
  ethidx --from 2024-03-01 --to 2024-03-07 --event Transfer \
         --address 0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48
  ethidx sql "select event_name, count(*) from events group by 1 order by 2 desc limit 10"
)";

constexpr std::string_view exit_statuses =
    "Exit status: 0 done, 1 failure, 2 wrong usage, 3 blocks missing or wrong, 128 + signal if cut short.\n";

struct Heading {
  Option::Group group;
  std::string_view title;
  std::string_view remark;  ///< It describes a run, so the help of a command leaves it out.
};

constexpr auto headings = std::to_array<Heading>({
    {Option::Group::blocks, "Blocks"},
    {Option::Group::endpoints, "Endpoints", "with none named, a built-in keyless list"},
    {Option::Group::filters, "Filters", "repeats are OR, different flags are AND; with none, every log"},
    {Option::Group::decoding, "Decoding"},
    {Option::Group::state, "State"},
    {Option::Group::database, "Database", "with none named, a private cluster"},
    {Option::Group::broker, "Several machines", "with no broker named, an in-process queue"},
    {Option::Group::one_command, "Flags of single commands"},
    {Option::Group::other, "Other"},
});

/// An indented term, and its description wrapped from `column` on.
std::string help_entry(std::string_view term, std::string_view description, size_t column) {
  std::string text;
  // help2man takes two spaces for the end of the term.
  std::string line = fmt::format("  {:<{}} ", term, column - 4);
  for (const std::string_view word : split(description, ' ')) {
    if (line.size() + 1 + word.size() > help_width) {
      text += line + '\n';
      line.assign(column - 1, ' ');
    }
    line.append(" ").append(word);
  }
  return text + line + '\n';
}

std::string forms_help(const CommandInfo& command) {
  std::string text;
  for (const auto& [arguments, help] : command.forms) {
    if (help.empty()) continue;
    const std::string words = fmt::format("{} {}", command.name, arguments);
    text += help_entry(fmt::format("ethidx {}", trim(words)), help, command_column);
  }
  return text;
}

std::string names_of(CommandSet commands) {
  std::vector<std::string> names;
  for (const CommandInfo& command : command_table) {
    if (commands.contains(command.id) && !command.name.empty()) names.emplace_back(command.name);
  }
  return listed(names);
}

std::string option_help(const Option& option, bool names_commands) {
  std::string text(option.help);
  if (names_commands) text += fmt::format(" For {}.", names_of(option.commands));
  if (option.arity == Option::Arity::many) text += " Repeats.";
  if (!option.default_value.empty()) text += fmt::format(" Default: {}.", option.default_value);
  std::vector<std::string> variables;
  for (const std::string_view variable : option.variables) {
    if (!variable.empty()) variables.emplace_back(variable);
  }
  if (!variables.empty()) text += fmt::format(" [{}]", join(variables, ", "));
  return help_entry(fmt::format("--{} {}", option.name, option.placeholder), text, option_column);
}

}  // namespace

std::string general_help() {
  std::string text = fmt::format("{}\nCommands:\n", introduction);
  for (const CommandInfo& command : command_table) text += forms_help(command);
  for (const auto& [group, title, remark] : headings) {
    text += remark.empty() ? fmt::format("\n{}:\n", title) : fmt::format("\n{} ({}):\n", title, remark);
    for (const Option& option : option_table) {
      if (option.group == group) text += option_help(option, group == Option::Group::one_command);
    }
  }
  return fmt::format("{}\n{}", text, exit_statuses);
}

std::string command_help(const CommandInfo& command) {
  std::string text = "Usage:\n" + forms_help(command);
  std::map<Option::Group, std::string> entries;
  for (const Option& option : option_table) {
    if (option.commands.contains(command.id)) entries[option.group] += option_help(option, false);
  }
  if (const auto own = entries.extract(Option::Group::one_command)) text += "\nFlags:\n" + own.mapped();
  for (const Heading& heading : headings) {
    if (entries.contains(heading.group))
      text += fmt::format("\n{}:\n{}", heading.title, entries[heading.group]);
  }
  return fmt::format("{}\n{}", text, exit_statuses);
}

}  // namespace ethidx::config
