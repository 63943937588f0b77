#pragma once

#include <map>

#include "ethidx/model/chain.hpp"
#include "ethidx/model/decoding.hpp"
#include "ethidx/pg/connection.hpp"

// What is stored for decoding calls. A selector's signatures are a row of `signatures`, as a topic's is.
namespace ethidx::store {

/// Gives a registered ABI these functions, by the text of each and its selector. The older file's others are
/// kept, since its calls may be stored. Calls that this may decode differently go on the backlog.
void register_functions(pg::Connection& db, const std::string& abi, const std::vector<std::string>& functions,
                        const std::vector<Selector>& selectors, ChainId chain_id);

using SignaturesBySelector = std::map<Selector, std::vector<std::string>>;

/// Leaves out those for which no signature is known.
SignaturesBySelector stored_function_signatures(pg::Connection& db, const std::vector<Selector>& selectors);
/// An empty list records that the service has none, which is believed for a week.
void remember_function_lookups(pg::Connection& db, const SignaturesBySelector& answers);
/// The selectors of stored calls that are worth a look-up. Those that are spread over most blocks come first.
std::vector<Selector> selectors_to_look_up(pg::Connection& db, ChainId chain_id);

/// Whose verified ABI decodes the calls to a contract in some blocks.
struct VerifiedScope {
  Address contract{};
  Address implementation{};
  BlockRange blocks;
};

/// For each contract, the newest implementation first, and its own ABI last.
std::vector<VerifiedScope> verified_scopes(pg::Connection& db, ChainId chain_id);
/// The ABI's JSON, as the explorer gave it.
std::string verified_abi_text(pg::Connection& db, ChainId chain_id, const Address& contract);

}  // namespace ethidx::store
