#pragma once

#include <simdjson.h>

#include "ethidx/base/bytes.hpp"

namespace ethidx::evm {

/// What it means if an encoding does not hash to the transaction's hash.
enum class Encoding {
  certain,     ///< The transaction is false.
  uncertain,   ///< The chain may encode it in a way of its own.
  incomplete,  ///< It came without a field.
};

/// Appends the bytes that hash to the transaction's hash, as far as ethidx knows them. `known_chain` is
/// whether a rollup's type means here what it does on that rollup.
Encoding encode_transaction(simdjson::dom::object transaction, int64_t type, bool known_chain, Bytes& out);

/// What the sender of a transaction of one of Ethereum's types has signed. `replay_guard` is the chain id
/// that a legacy one has in its `v`, if it has any.
Bytes signed_bytes(simdjson::dom::object transaction, int64_t type, std::optional<int64_t> replay_guard);

/// False for a chain's own system calls, and for a test node's impersonations.
bool is_signed(simdjson::dom::object transaction);

/// Also false if `s` is a small number, which stands in for a signature: no key would give it.
bool has_real_signature(simdjson::dom::object transaction);

/// Its `input`, which some nodes call `data`.
std::optional<simdjson::dom::element> input_member(simdjson::dom::object transaction);

}  // namespace ethidx::evm
