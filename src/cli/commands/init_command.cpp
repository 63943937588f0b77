#include <boost/json.hpp>

#include "commands.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/secrets.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/chain/voting_network.hpp"
#include "ethidx/config/address_input.hpp"
#include "ethidx/contracts/proxies.hpp"
#include "ethidx/datasets/registry.hpp"
#include "init_files.hpp"
#include "run/chain_run.hpp"
#include "run/outside_services.hpp"

namespace ethidx::cli {
namespace {

constexpr auto init_patience = 20s;
/// Those of Anvil and Hardhat, and of geth's development mode.
constexpr std::array<ChainId, 2> local_chain_ids{31337, 1337};

std::vector<Address> addresses_to_init(const Invocation& invocation) {
  std::vector<Value> given;
  for (const std::string& word : std::span(invocation.line.words).subspan(1)) given.push_back({word, "init"});
  std::ranges::copy(invocation.settings.all("address"), std::back_inserter(given));
  if (given.empty())
    throw UsageError("say which contracts, as in `ethidx init 0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48`");
  std::vector<Address> addresses;
  for (const Value& value : given) {
    const Address address = config::parse_address(value, invocation.settings);
    if (std::ranges::count(addresses, address) == 0) addresses.push_back(address);
  }
  return addresses;
}

/// The file is likely to be committed, so it gets only URLs that are nothing but a host and a port.
std::vector<std::string> urls_without_keys(const NamedEndpoints& named) {
  std::vector<std::string> urls;
  for (const EndpointConfig& endpoint : named.all()) {
    const std::string masked = mask_url(endpoint.url);
    if (!endpoint.headers.empty() || (masked != endpoint.url && masked + "/" != endpoint.url)) return {};
    urls.push_back(endpoint.url);
  }
  return urls;
}

/// An entry on each line, so that an edit makes a small diff.
std::string in_lines(const std::string& abi_json) {
  const boost::json::value entries = boost::json::parse(abi_json, {}, {.max_depth = 1024});
  std::vector<std::string> lines;
  for (const boost::json::value& entry : entries.as_array())
    lines.push_back("  " + boost::json::serialize(entry));
  return fmt::format("[\n{}\n]", join(lines, ",\n"));
}

class ContractInspector {
 public:
  ContractInspector(endpoints::Endpoints& endpoints, const contracts::ExplorerSettings& explorers,
                    BlockNumber head, const std::stop_token& stop)
      : chain_(endpoints.chain()),
        state_(endpoints, contracts::PooledState::Effort::full),
        proxies_(state_, stop),
        explorers_(explorers, chain_.id),
        head_(head),
        stop_(stop) {}

  InitContract inspect(const Address& address, bool is_local) {
    const std::optional<contracts::ExplorerContract> own = explorers_.look_up(address, init_patience, stop_);
    std::set<Address> implementations;
    Bytes code;
    try {
      const std::optional<contracts::ProxyKinds> kinds = proxies_.kinds_of(address, head_);
      if (kinds) implementations = proxies_.implementations_of(address, *kinds, StateAt::latest(head_));
      if (!kinds && !is_local && !(own && own->is_verified()))
        throw UsageError("{} has no code on {}; check the address, --chain and --rpc", to_hex(address),
                         chain_.name);
      if (!kinds && is_local)
        log::warning("{} has no code yet; the run will wait for its deployment", to_hex(address));
      std::vector<StateQuery> queries{{StateQuery::Kind::code, address, {}, StateAt::latest(head_)}};
      for (const Address& one : implementations)
        queries.push_back({StateQuery::Kind::code, one, {}, StateAt::latest(head_)});
      for (const StateAnswer& answer : state_.read(queries, stop_))
        std::ranges::copy(answer.value_or(Bytes()), std::back_inserter(code));
    } catch (const Unanswered&) {
      if (own) implementations.insert(own->implementations.begin(), own->implementations.end());
    }
    InitContract contract{address, !implementations.empty(), {}, std::move(code)};
    const auto add = [&](const std::optional<contracts::ExplorerContract>& found) {
      if (found && !found->events.empty())
        contract.abis.push_back({found->name, in_lines(found->abi_json), found->events});
    };
    for (const Address& one : implementations) add(explorers_.look_up(one, init_patience, stop_));
    add(own);
    return contract;
  }

 private:
  const Chain& chain_;
  contracts::PooledState state_;
  contracts::ProxyReader proxies_;
  contracts::Explorers explorers_;
  BlockNumber head_;
  std::stop_token stop_;
};

void inspect_contracts(InitProject& project, const std::vector<Address>& addresses,
                       const FetchSettings& settings, const contracts::ExplorerSettings& explorers,
                       const std::stop_token& stop) {
  StopGroup group(stop);
  endpoints::Endpoints endpoints(project.chain, datasets::make_source);
  try {
    endpoints.pool().configure(unstored_endpoints(settings, project.chain));
    endpoints.start(group);
    chain::VotingNetwork network(endpoints, group);
    const BlockNumber head = chain::survey_tip(endpoints.chain(), network, std::nullopt).head;
    ContractInspector inspector(endpoints, explorers, head, group.token());
    for (const Address& address : addresses)
      project.contracts.push_back(inspector.inspect(address, project.is_local));
  } catch (const Cancelled&) {
    group.rethrow_failure();
    throw;
  }
}

/// Returns false if something has that name already.
bool write_new_file(const std::filesystem::path& path, const std::string& text) {
  std::error_code ignored;
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path(), ignored);
  std::FILE* const file = std::fopen(path.c_str(), "wx");
  if (file == nullptr && errno == EEXIST) return false;
  const bool is_written = file != nullptr && std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if ((file != nullptr && std::fclose(file) != 0) || !is_written)
    throw Error("cannot write {}: {}", path.string(), std::generic_category().message(errno));
  return true;
}

}  // namespace

int init_command(const Invocation& invocation, const std::stop_token& stop) {
  const Settings& settings = invocation.settings;
  const std::vector<Address> addresses = addresses_to_init(invocation);
  const FetchSettings fetching(settings);
  const contracts::ExplorerSettings explorers = config::contract_options(settings).explorers;
  InitProject project{.has_no_explorer = explorers.is_off(), .rpc_urls = urls_without_keys(fetching.named)};
  for (const Value& file : settings.all("abi")) project.own_abis.push_back(file.path().string());
  for (const abi::Abi& abi : config::read_stream_request(Settings({settings.layer_with({"abi"})})).abis)
    std::ranges::copy(abi.events, std::back_inserter(project.own_events));
  if (std::filesystem::exists(std::filesystem::symlink_status(init_config_file)))
    throw UsageError("{} exists already, and init overwrites nothing; run it in another folder",
                     init_config_file);

  project.chain = find_chain(settings, fetching.named, {}, stop);
  if (!family_of(project.chain.id).has_logs) throw UsageError("init is for EVM chains");
  project.is_local = std::ranges::count(local_chain_ids, project.chain.id) > 0;
  log_outside_services(explorers, std::nullopt);
  inspect_contracts(project, addresses, fetching, explorers, stop);

  for (const auto& [path, text] : init_files(project))
    fmt::print("{} {}\n", write_new_file(path, text) ? "Wrote" : "Kept the existing", path);
  for (const InitContract& contract : project.contracts) {
    if (contract.abis.empty() && project.own_abis.empty())
      log::warning("no verified ABI of {} was found; the library and 4byte decode what they can",
                   to_hex(contract.address));
  }
  // The file holds nothing that may have a key.
  std::vector<std::string> left_out;
  if (project.rpc_urls.empty() && !fetching.named.lists.empty()) left_out.emplace_back("endpoints");
  if (!project.has_no_explorer && invocation.line.flags.contains("explorer"))
    left_out.emplace_back("--explorer");
  fmt::print("\nRun it{}:\n  ethidx --config {}\n",
             left_out.empty() ? "" : ", with the same " + listed(left_out), init_config_file);
  return exit_done;
}

}  // namespace ethidx::cli
