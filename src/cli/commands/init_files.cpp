#include "init_files.hpp"

#include <toml++/toml.h>

#include <sstream>

#include "ethidx/base/embedded.hpp"
#include "ethidx/base/hex.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/derive/naming.hpp"

namespace ethidx::cli {
namespace {

std::string toml_list(const std::vector<std::string>& texts) {
  std::vector<std::string> quoted;
  for (const std::string& text : texts) {
    std::ostringstream out;
    out << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
    quoted.push_back(out.str());
  }
  return fmt::format("[{}]", join(quoted, ", "));
}

/// The event that says most about what the contract is for, as far as its name and size tell.
abi::Declaration sample_event(const std::vector<abi::Declaration>& events) {
  const auto merit = [](const abi::Declaration& event) {
    const std::array names{"Deposit", "Transfer", "TransferSingle", "Swap"};
    const auto* const common = std::ranges::find(names, event.name);
    const bool is_upkeep = event.name.starts_with("Role") || event.name.starts_with("Owner") ||
                           event.name.ends_with("Changed") || event.name.ends_with("Upgraded");
    return std::tuple(!event.anonymous, common == names.end() ? -1 : common - names.begin(), !is_upkeep,
                      event.parameters.size());
  };
  if (!events.empty()) {
    if (const abi::Declaration& best = *std::ranges::max_element(events, {}, merit); !best.anonymous)
      return best;
  }
  return abi::parse_declaration("Transfer(address indexed from, address indexed to, uint256 value)");
}

void add_sample_projection(const std::string& name, const abi::Declaration& event,
                           std::map<std::string, std::string>& files) {
  std::vector<std::string> columns;
  for (const std::string& column : derive::parameter_columns(event))
    columns.push_back(fmt::format(R"(event."{}")", column));
  columns.insert(columns.end(), {"event.contract_address", "event.block_number", "event.block_timestamp"});
  for (const auto& [file, text] : sample_files()) {
    files[fmt::format("{}/{}", name, file)] =
        fmt::format(fmt::runtime(text), fmt::arg("table", name), fmt::arg("event", abi::to_string(event)),
                    fmt::arg("columns", join(columns, ", ")));
  }
}

/// A folder of ABIs has the events of other contracts too. Code that emits an event has its topic in it.
std::vector<abi::Declaration> emitted_events(const InitProject& project) {
  std::vector<abi::Declaration> emitted;
  std::ranges::copy_if(project.own_events, std::back_inserter(emitted), [&](const abi::Declaration& event) {
    const Hash32 topic = abi::topic_of(event);
    return std::ranges::any_of(project.contracts, [&](const InitContract& one) {
      return !std::ranges::search(one.code, topic).empty();
    });
  });
  return emitted.empty() ? project.own_events : emitted;
}

/// Returns the path. Two contracts may have one name and different ABIs.
std::string add_abi(const InitContract::Abi& abi, std::map<std::string, std::string>& files) {
  for (int number = 1;; ++number) {
    std::string path = fmt::format("abis/{}{}.json", abi.name, number == 1 ? "" : fmt::format("_{}", number));
    if (files.try_emplace(path, abi.json + "\n").first->second == abi.json + "\n") return path;
  }
}

std::string stream_section(const std::string& name, const InitContract& contract, const InitProject& project,
                           std::map<std::string, std::string>& files) {
  std::string text = fmt::format(
      "\n[streams.{}]\naddress = \"{}\"\nfrom = \"deployment\"  # or a block, a date or \"30d\"\n", name,
      to_hex(contract.address));
  if (!project.own_abis.empty()) return text + fmt::format("abi = {}\n", toml_list(project.own_abis));
  std::vector<std::string> paths;
  paths.reserve(contract.abis.size());
  for (const InitContract::Abi& abi : contract.abis) paths.push_back(add_abi(abi, files));
  if (paths.empty()) return text + "# No verified ABI was found. To give one: abi = \"out\"\n";
  if (!contract.is_proxy) return text + fmt::format("abi = {}\n", toml_list(paths));
  return text + fmt::format(
                    "# It is a proxy, so a run gets each implementation's ABI for its own blocks. An ABI "
                    "that is named here\n"
                    "# would decode them all. Today's: {}\n",
                    join(paths, ", "));
}

}  // namespace

std::map<std::string, std::string> init_files(const InitProject& project) {
  std::map<std::string, std::string> files;
  const bool has_name = chain_named(project.chain.name).has_value();
  std::string config = fmt::format("# Run it with: ethidx --config {}\nchain = \"{}\"\n", init_config_file,
                                   has_name ? project.chain.name : std::to_string(project.chain.id));
  config += project.rpc_urls.empty()
                ? "# Name your endpoint with --rpc or ETH_RPC_URL, so that its key stays out of this file.\n"
                : fmt::format("rpc = {}\n", toml_list(project.rpc_urls));
  if (project.has_no_explorer) config += "explorer = \"off\"\n";
  if (project.is_local) config += "dev = true  # when the node is reset, drop its rows and start again\n";

  std::vector<std::string> names;
  names.reserve(project.contracts.size());
  for (const InitContract& contract : project.contracts) {
    names.push_back(contract.abis.empty() ? "contract_" + to_hex(contract.address).substr(2, 6)
                                          : derive::snake_case(contract.abis.front().name, "contract"));
  }
  std::vector<std::string*> to_number;
  std::ranges::transform(names, std::back_inserter(to_number), [](std::string& name) { return &name; });
  std::set<std::string> taken{"all"};
  derive::make_distinct(to_number, taken, derive::longest_sql_name);
  std::vector<abi::Declaration> events = emitted_events(project);
  for (size_t i = 0; i < names.size(); ++i) {
    config += stream_section(names[i], project.contracts[i], project, files);
    for (const InitContract::Abi& abi : project.contracts[i].abis)
      std::ranges::copy(abi.events, std::back_inserter(events));
  }

  const abi::Declaration event = sample_event(events);
  const std::string projection = derive::plain_view_name("hourly", event.name);
  add_sample_projection(projection, event, files);
  files[std::string(init_config_file)] =
      config +
      fmt::format("\n[projections.{0}]\nuse = \"{0}\"\nstreams = {1}\n", projection, toml_list(names));
  return files;
}

}  // namespace ethidx::cli
