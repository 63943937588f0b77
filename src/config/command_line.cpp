#include "ethidx/config/command_line.hpp"

#include <boost/program_options/errors.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>

#include "ethidx/base/text.hpp"

namespace ethidx::config {
namespace {

namespace options = boost::program_options;
using enum Flag::Scope;
using enum Flag::Arity;

constexpr std::array flag_table{
    Flag{"from", stream, one},
    Flag{"to", stream, one},
    Flag{"chain", stream, one},
    Flag{"address", stream, many},
    Flag{"event", stream, many},
    Flag{"topic1", stream, many},
    Flag{"topic2", stream, many},
    Flag{"topic3", stream, many},
    Flag{"abi", stream, many},
    Flag{"verify", stream, one},
    Flag{"tasks", stream, one},
    Flag{"index", stream, many},
    Flag{"projection", stream, many},
    Flag{"partial", stream, none},
    Flag{"mapping", stream, one},
    Flag{"rpc", chain, many},
    Flag{"rpcs", chain, one},
    Flag{"api-key", chain, one},
    Flag{"slots", chain, one},
    Flag{"workers", chain, one},
    Flag{"head", chain, one},
    Flag{"stall-after", chain, one},
    Flag{"dev", chain, none},
    Flag{"stream", process, one},
    Flag{"db", process, one},
    Flag{"schema", process, one},
    Flag{"data-dir", process, one},
    Flag{"broker", process, one},
    Flag{"queue-prefix", process, one},
    Flag{"library", process, one},
    Flag{"fourbyte", process, one},
    Flag{"listen", process, one},
    Flag{"give-up-after", process, one},
    Flag{"startup-wait", process, one},
    Flag{"log-level", process, one},
    Flag{"log-file", process, one},
    Flag{"config", command_line, one},
    Flag{"format", command_line, one},
    Flag{"json", command_line, none},
    Flag{"yes", command_line, none},
    Flag{"repair", command_line, none},
    Flag{"url", command_line, none},
    Flag{"stop", command_line, none},
    Flag{"help", command_line, none},
    Flag{"version", command_line, none},
};

// Where two give one setting, the first wins.
constexpr std::array<std::pair<const char*, const char*>, 11> variables{{
    {"ETHEREUM_START_BLOCK", "from"},
    {"ETHEREUM_END_BLOCK", "to"},
    {"ETH_RPC_URL", "rpc"},
    {"ETHIDX_RPCS", "rpcs"},
    {"POSTGRES_CONNECTION", "db"},
    {"DATABASE_URL", "db"},
    {"ETHIDX_SCHEMA", "schema"},
    {"ETHIDX_STARTUP_WAIT", "startup-wait"},
    {"RABBITMQ_URL", "broker"},
    {"WORKER_INSTANCES", "workers"},
    {"FOURBYTE_API_URL", "fourbyte"},
}};

UsageError unknown_flag(std::string_view written) {
  // What follows the name may be a secret.
  written = written.substr(0, written.find_first_of("=: "));
  std::vector<std::string> names;
  names.reserve(flag_table.size());
  for (const Flag& flag : flag_table) names.push_back("--" + std::string(flag.name));
  const auto nearest = nearest_word(written, names);
  return UsageError("there is no flag {}; {}", printable(written),
                    nearest ? fmt::format("did you mean {}?", *nearest) : "see ethidx --help");
}

std::vector<options::option> split_into_options(const std::vector<std::string>& words) {
  options::options_description described;
  for (const Flag& flag : flag_table) {
    const std::string name = flag.name == "help" ? "help,h" : std::string(flag.name);
    described.add_options()(name.c_str(), new options::untyped_value(flag.arity == none), "");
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

std::span<const Flag> known_flags() {
  return flag_table;
}

CommandLine parse_command_line(const std::vector<std::string>& words) {
  CommandLine line;
  for (const options::option& option : split_into_options(words)) {
    const std::string text = option.value.empty() ? "" : option.value.front();
    if (option.position_key >= 0) {
      line.words.push_back(text);
      continue;
    }
    const Flag& flag = *std::ranges::find(flag_table, option.string_key, &Flag::name);
    std::vector<Value>& values = line.flags[option.string_key];
    if (flag.arity != none && (text.empty() || text.starts_with("--"))) {
      throw UsageError("--{} needs a value; see ethidx --help", flag.name);
    }
    if (flag.arity == one && !values.empty())
      throw UsageError("--{} is given twice; it takes one value", flag.name);
    values.push_back({text, "--" + option.string_key});
  }
  return line;
}

Layer read_environment() {
  Layer layer;
  for (const auto& [variable, name] : variables) {
    const char* const text = std::getenv(variable);
    if (text != nullptr && !trim(text).empty())
      layer.try_emplace(name, std::vector{Value{std::string(trim(text)), variable}});
  }
  return layer;
}

}  // namespace ethidx::config
