#pragma once

#include <simdjson.h>

#include "ethidx/base/bytes.hpp"

namespace ethidx::evm {

/// Appends the bytes that hash to the transaction's hash, as far as ethidx knows them. Returns whether it is
/// sure of them. `known_chain` is whether a rollup's type means here what it does on that rollup.
bool encode_transaction(simdjson::dom::object transaction, int64_t type, bool known_chain, Bytes& out);

}  // namespace ethidx::evm
