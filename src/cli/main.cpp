#include "ethidx/cli/main.hpp"

#include "commands/commands.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/process.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/chain/deep_fork.hpp"
#include "run/fork_remedy.hpp"
#include "service/service_manager.hpp"
#include "service/signals.hpp"

namespace ethidx::cli {
namespace {

struct CommandEntry {
  std::string name;
  CommandFunction* function;
  size_t most_arguments = 0;
  std::vector<std::string_view> switches;
};

const std::vector<CommandEntry>& commands() {
  static const std::vector<CommandEntry> entries{
      {"", index_command, 0, {"partial", "dev"}},
      {"worker", worker_command},
      {"retry", retry_command},
      {"verify", verify_command, 0, {"repair"}},
      {"doctor", doctor_command, 0, {"json"}},
      {"status", status_command, 0, {"json"}},
      {"sql", sql_command, 1, {"url", "stop"}},
      {"drop", drop_command, 0, {"yes"}},
      {"export", export_command},
      {"serve", serve_command},
      {"migrate", migrate_command},
      {"redecode", redecode_command},
      {"rebuild", rebuild_command, 1},
      {"signatures", signatures_command, 2},
  };
  return entries;
}

const CommandEntry& command_of(const CommandLine& line) {
  const std::string name = line.words.empty() ? "" : line.words.front();
  const auto command = std::ranges::find(commands(), name, &CommandEntry::name);
  if (command == commands().end()) {
    // A stray word may be a URL with a key in it.
    if (name.find_first_of(":=/") != std::string::npos)
      throw UsageError("a value has no flag before it; see ethidx --help");
    std::vector<std::string> names;
    std::ranges::transform(commands(), std::back_inserter(names), &CommandEntry::name);
    const auto nearest = nearest_word(name, {names.begin() + 1, names.end()});
    throw UsageError("there is no command '{}'; {}", printable(name),
                     nearest ? fmt::format("did you mean {}?", *nearest) : "see ethidx --help");
  }
  if (line.words.size() > 1 + command->most_arguments) {
    throw UsageError("too many arguments for `ethidx {}`; put a value that has spaces in quotes", name);
  }
  for (const config::Flag& flag : config::known_flags()) {
    if (flag.arity == config::Flag::Arity::none && line.flags.contains(flag.name) &&
        std::ranges::find(command->switches, flag.name) == command->switches.end()) {
      throw UsageError("--{} does not apply to {}; see ethidx --help", flag.name,
                       name.empty() ? "a run" : name);
    }
  }
  return *command;
}

void configure_log(const Settings& settings) {
  const auto name = settings.find("log-level");
  const auto level = name ? log::parse_level(to_lower(name->text)) : log::Level::info;
  if (!level) throw name.value().wrong("give debug, info, warning or error");
  const auto file = settings.find("log-file");
  log::configure(*level, file ? file->path().string() : "");
}

int dispatch(const std::vector<std::string>& words, const std::stop_token& stop) {
  const CommandLine line = config::parse_command_line(words);
  if (line.flags.contains("help") || line.words == std::vector<std::string>{"help"}) {
    fmt::print("{}", config::help_text());
    return exit_done;
  }
  if (line.flags.contains("version")) {
    fmt::print("ethidx {}\n", ETHIDX_VERSION);
    return exit_done;
  }
  const CommandEntry& command = command_of(line);
  const Invocation invocation = read_invocation(line);
  configure_log(invocation.settings);
  for (const std::string& warning : invocation.warnings) log::warning("{}", warning);
  try {
    return command.function(invocation, stop);
  } catch (const chain::DeepFork& fork) {
    throw with_drop_command(fork, invocation);
  }
}

}  // namespace

int status_after(const std::exception& failure) {
  log::error("{}", failure.what());
  if (dynamic_cast<const chain::DeepFork*>(&failure) != nullptr) return exit_incomplete;
  return dynamic_cast<const UsageError*>(&failure) != nullptr ? exit_usage : exit_failure;
}

int main(const std::vector<std::string>& words) {
  tune_allocator();
  const std::stop_token stop = watch_signals();
  const ServiceReporter reporter(stop);
  try {
    return dispatch(words, stop);
  } catch (const Cancelled&) {
    log::info("stopped; what was stored is kept, and the same command goes on from there");
    return stopping_signal() == 0 ? exit_failure : 128 + stopping_signal();
  } catch (const std::exception& failure) {
    return status_after(failure);
  }
}

}  // namespace ethidx::cli
