#include "ethidx/contracts/proxies.hpp"

#include "code.hpp"
#include "ethidx/abi/function.hpp"
#include "ethidx/base/hex.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::contracts {
namespace {

// Clones may form a circle.
constexpr int most_hops = 4;
constexpr size_t most_facets = 256;

struct KindInfo {
  std::string_view name;
  std::string_view slot;  ///< Where it keeps its implementation or its beacon, if it does.
};

/// In the order of ProxyKind.
constexpr std::array<KindInfo, 8> kind_infos{{
    {"eip1967", "0x360894a13ba1a3210667c828492db98dca3e2076cc3735a920a3ca505d382bbc"},
    {"beacon", "0xa3f0ad74e5423aebfd80d3ef4346578335a9a72aeaee59ff6cb3582b35133d50"},
    {"eip1822", "0xc5f16f0fcc639fa48a6947836d9850f504798523bf8c9a3a87d5876cf622bcf7"},
    {"zeppelin", "0x7050c9e0f4ca769c69bd3a8ef740bc37934f8e2c036e5a723fd8ee048ed3f8c3"},
    {"safe", "0x0000000000000000000000000000000000000000000000000000000000000000"},
    {"diamond"},
    {"eip1167"},
    {"eip7702"},
}};

StateQuery query_for(ProxyKind kind, const Address& contract, const StateAt& at) {
  const std::string_view slot = kind_infos.at(static_cast<size_t>(kind)).slot;
  if (!slot.empty()) return {StateQuery::Kind::storage, contract, parse_hex(slot).value(), at};
  if (kind == ProxyKind::diamond)
    return {StateQuery::Kind::call, contract, abi::selector_of("facetAddresses()"), at};
  return {StateQuery::Kind::code, contract, {}, at};
}

std::vector<Address> facets_in(const StateAnswer& answer) {
  static const abi::Declaration results = abi::parse_declaration("facets(address[])");
  Params params;
  std::vector<Address> facets;
  if (!answer || !abi::decode_results(results.parameters, *answer, params)) return facets;
  for (const std::string_view part : split(params[0], '"')) {
    if (const auto facet = parse_hex_as<Address>(part); facet && facets.size() < most_facets)
      facets.push_back(*facet);
  }
  return facets;
}

}  // namespace

std::string to_string(const ProxyKinds& kinds) {
  std::vector<std::string> names;
  for (const ProxyKind kind : kinds) names.emplace_back(kind_infos.at(static_cast<size_t>(kind)).name);
  return join(names, " ");
}

ProxyKinds parse_proxy_kinds(std::string_view text) {
  ProxyKinds kinds;
  for (const std::string_view name : split(text, ' ')) {
    if (const auto* const info = std::ranges::find(kind_infos, name, &KindInfo::name);
        info != kind_infos.end())
      kinds.insert(static_cast<ProxyKind>(info - kind_infos.begin()));
  }
  return kinds;
}

std::optional<ProxyKinds> ProxyReader::kinds_of(const Address& contract, BlockNumber head) {
  using enum ProxyKind;
  const StateAt now = StateAt::latest(head);
  const Bytes code = read_one({StateQuery::Kind::code, contract, {}, now}).value_or(Bytes());
  if (code.empty()) return std::nullopt;
  ProxyKinds kinds;
  if (delegate_in(code)) kinds.insert(eip7702);
  if (clone_target_in(code)) kinds.insert(eip1167);
  if (kinds.empty() && !may_delegate(code)) return kinds;

  // Code that is delegated to uses this contract's storage, so the slots are read here at every hop.
  ProxyKinds possible{eip1967, beacon, eip1822, zeppelin, diamond};
  if (may_be_safe(code)) possible.insert(safe);
  for (const auto& [kind, implementations] : read_kinds(contract, possible, now)) {
    if (!implementations.empty()) kinds.insert(kind);
  }
  return kinds;
}

std::set<Address> ProxyReader::implementations_of(const Address& contract, const ProxyKinds& kinds,
                                                  const StateAt& at) {
  std::set<Address> all;
  for (const auto& [kind, implementations] : read_kinds(contract, kinds, at)) {
    for (const Address& first : implementations) {
      std::optional<Address> next = first;
      for (int hops = 0; next && all.insert(*next).second && hops < most_hops && kind != ProxyKind::diamond;
           ++hops)
        next = clone_target_of(*next, at.block);
    }
  }
  all.erase(contract);
  return all;
}

std::map<ProxyKind, std::vector<Address>> ProxyReader::read_kinds(const Address& contract,
                                                                  const ProxyKinds& kinds,
                                                                  const StateAt& at) {
  std::vector<StateQuery> queries;
  for (const ProxyKind kind : kinds) queries.push_back(query_for(kind, contract, at));
  const std::vector<StateAnswer> answers = state_.read(queries, stop_);
  std::map<ProxyKind, std::vector<Address>> found;
  for (auto answer = answers.begin(); const ProxyKind kind : kinds) {
    std::optional<Address> named = address_in_word(*answer);
    if (kind == ProxyKind::eip1167) named = clone_target_in(answer->value_or(Bytes()));
    if (kind == ProxyKind::eip7702) named = delegate_in(answer->value_or(Bytes()));
    if (kind == ProxyKind::beacon && named)
      named = address_in_word(
          read_one({StateQuery::Kind::call, *named, abi::selector_of("implementation()"), at}));
    if (kind == ProxyKind::diamond) {
      found[kind] = facets_in(*answer);
    } else if (named) {
      found[kind] = {*named};
    }
    ++answer;
  }
  return found;
}

std::optional<Address> ProxyReader::clone_target_of(const Address& contract, BlockNumber block) {
  if (!clone_targets_.contains(contract)) {
    const StateAnswer code = read_one({StateQuery::Kind::code, contract, {}, StateAt::latest(block)});
    clone_targets_[contract] = clone_target_in(code.value_or(Bytes()));
  }
  return clone_targets_[contract];
}

}  // namespace ethidx::contracts
