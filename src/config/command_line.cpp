#include "ethidx/config/command_line.hpp"

#include <boost/program_options/errors.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>

#include "ethidx/base/text.hpp"

namespace ethidx::config {
namespace {

namespace options = boost::program_options;

UsageError unknown_flag(std::string_view written) {
  // What follows the name may be a secret.
  written = written.substr(0, written.find_first_of("=: "));
  std::vector<std::string> names;
  names.reserve(option_table.size());
  for (const Option& flag : option_table) names.push_back("--" + std::string(flag.name));
  const auto nearest = nearest_word(written, names);
  return UsageError("there is no flag {}; {}", printable(written),
                    nearest ? fmt::format("did you mean {}?", *nearest) : "see ethidx --help");
}

std::vector<options::option> split_into_options(const std::vector<std::string>& words) {
  options::options_description described;
  for (const Option& flag : option_table) {
    const std::string name = flag.name == "help" ? "help,h" : std::string(flag.name);
    described.add_options()(name.c_str(), new options::untyped_value(flag.type == Option::Type::toggle), "");
  }
  try {
    constexpr int style =
        options::command_line_style::default_style ^ options::command_line_style::allow_guessing;
    return options::command_line_parser(words).options(described).style(style).run().options;
  } catch (const options::unknown_option& unknown) {
    throw unknown_flag(unknown.get_option_name());
  } catch (const options::error& error) {
    throw UsageError("{}; see ethidx --help", printable(error.what()));
  }
}

}  // namespace

CommandLine parse_command_line(const std::vector<std::string>& words) {
  CommandLine line;
  std::map<OptionName, std::vector<Value>> given;
  for (const options::option& option : split_into_options(words)) {
    const std::string text = option.value.empty() ? "" : option.value.front();
    if (option.position_key >= 0) {
      line.words.push_back(text);
      continue;
    }
    const Option& flag = *std::ranges::find(option_table, option.string_key, &Option::name);
    std::vector<Value>& values = given[flag];
    const bool takes_value = flag.type != Option::Type::toggle;
    if (takes_value && (text.empty() || text.starts_with("--"))) {
      throw UsageError("--{} needs a value; see ethidx --help", flag.name);
    }
    if (takes_value && flag.arity != Option::Arity::many && !values.empty())
      throw UsageError("--{} is given twice; it takes one value", flag.name);
    values.push_back({text, "--" + option.string_key});
  }
  for (auto& [flag, values] : given) line.flags.emplace(flag, std::move(values));
  return line;
}

const CommandInfo& command_named(const std::string& name) {
  const auto* const command = std::ranges::find(command_table, name, &CommandInfo::name);
  if (command != command_table.end()) return *command;
  // A stray word may be a URL with a key in it, so it is not quoted.
  if (name.find_first_of(":=/") != std::string::npos)
    throw UsageError("a value has no flag before it; see ethidx --help");
  std::vector<std::string> names;
  for (const CommandInfo& known : command_table) {
    if (!known.name.empty()) names.emplace_back(known.name);
  }
  const auto nearest = nearest_word(name, names);
  throw UsageError("there is no command '{}'; {}", printable(name),
                   nearest ? fmt::format("did you mean {}?", *nearest) : "see ethidx --help");
}

const CommandInfo& command_of(const CommandLine& line) {
  const CommandInfo& command = command_named(line.words.empty() ? "" : line.words.front());
  if (line.words.size() > 1 + command.most_arguments)
    throw UsageError("too many arguments for `ethidx {}`; put a value that has spaces in quotes",
                     command.name);
  for (const Option& option : option_table) {
    if (!line.flags.contains(option) || !option.is_refused_by(command.id)) continue;
    const bool is_run = command.id == CommandId::run;
    const std::string see_help = fmt::format("see ethidx {}{}--help", command.name, is_run ? "" : " ");
    throw UsageError("--{} does not apply to {}; {}", option.name, is_run ? "a run" : command.name,
                     option.advice_elsewhere.empty() ? see_help : option.advice_elsewhere);
  }
  return command;
}

Layer read_environment() {
  Layer layer;
  for (const Option& option : option_table) {
    for (const std::string_view name : option.variables) {
      const std::string variable(name);
      const char* const text = variable.empty() ? nullptr : std::getenv(variable.c_str());
      if (text != nullptr && !trim(text).empty())
        layer.try_emplace(option, std::vector{Value{std::string(trim(text)), variable}});
    }
  }
  return layer;
}

}  // namespace ethidx::config
