#include "ethidx/cli/main.hpp"

#include "commands/commands.hpp"
#include "ethidx/base/embedded.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/process.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/chain/deep_fork.hpp"
#include "ethidx/config/completion.hpp"
#include "ethidx/config/help.hpp"
#include "ethidx/datasets/registry.hpp"
#include "ethidx/pool/call_budget.hpp"
#include "run/fork_remedy.hpp"
#include "service/service_manager.hpp"
#include "service/signals.hpp"

namespace ethidx::cli {
namespace {

CommandFunction* function_of(config::CommandId command) {
  using enum config::CommandId;
  switch (command) {
    case run: return index_command;
    case init: return init_command;
    case serve: return serve_command;
    case worker: return worker_command;
    case status: return status_command;
    case sql: return sql_command;
    case reader: return reader_command;
    case export_rows: return export_command;
    case doctor: return doctor_command;
    case verify: return verify_command;
    case retry: return retry_command;
    case redecode: return redecode_command;
    case signatures: return signatures_command;
    case drop: return drop_command;
    case rebuild: return rebuild_command;
    case migrate: return migrate_command;
  }
  throw std::logic_error("a command has no function");
}

/// Answers deploy/completion.bash.
void print_completions(std::span<const std::string> typed) {
  const config::Completions completions = config::complete(typed);
  fmt::print("{}\n", completions.is_path ? ":path" : join(completions.words, "\n"));
}

/// For `--help`, `COMMAND --help`, `help` and `help COMMAND`.
void print_help(std::span<const std::string> words) {
  if (!words.empty() && words.front() == "help") words = words.subspan(1);
  fmt::print("{}", words.empty() ? config::general_help()
                                 : config::command_help(config::command_named(words.front())));
}

void configure_log(const Settings& settings) {
  const Value name = settings.get("log-level");
  const auto level = log::parse_level(to_lower(name.text));
  if (!level) throw name.wrong("give debug, info, warning or error");
  const auto file = settings.find("log-file");
  log::configure(*level, file ? file->path().string() : "");
}

int dispatch(const std::vector<std::string>& words, const std::stop_token& stop) {
  if (!words.empty() && words.front() == "__complete") {
    print_completions(std::span(words).subspan(1));
    return exit_done;
  }
  const CommandLine line = config::parse_command_line(words);
  if (line.flags.contains("help") || (!line.words.empty() && line.words.front() == "help")) {
    print_help(line.words);
    return exit_done;
  }
  if (line.flags.contains("version")) {
    fmt::print("ethidx {}{}\n", ETHIDX_VERSION,
               built_commit().empty() ? "" : fmt::format(" ({})", built_commit()));
    return exit_done;
  }
  const config::CommandInfo& command = config::command_of(line);
  const Invocation invocation = read_invocation(line);
  configure_log(invocation.settings);
  for (const std::string& warning : invocation.warnings) log::warning("{}", warning);
  pool::call_budget().limit_to(invocation.settings.number("max-calls"));
  try {
    return function_of(command.id)(invocation, stop);
  } catch (const chain::DeepFork& fork) {
    throw with_drop_command(fork, invocation);
  }
}

}  // namespace

int status_after(const std::exception& failure) {
  log::error("{}", failure.what());
  if (dynamic_cast<const chain::DeepFork*>(&failure) != nullptr ||
      dynamic_cast<const pool::OutOfCalls*>(&failure) != nullptr)
    return exit_incomplete;
  return dynamic_cast<const UsageError*>(&failure) != nullptr ? exit_usage : exit_failure;
}

int main(const std::vector<std::string>& words) {
  tune_allocator();
  datasets::register_all();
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
