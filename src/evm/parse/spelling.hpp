#pragma once

#include <simdjson.h>

#include "ethidx/model/transaction.hpp"

namespace ethidx::evm {

// Every value of a reply is read here, in each of the ways that nodes spell it. Each function gives nothing
// for what is none of them.

/// A hex quantity, or the plain number that some nodes send in its place.
std::optional<int64_t> quantity_in(simdjson::dom::element json);
std::optional<Uint256> big_quantity_in(simdjson::dom::element json);

/// A hash or a topic. Leading zeros may be left out, so "0x" is the zero word.
std::optional<Hash32> word_in(simdjson::dom::element json);

/// After "0x" or a chain's own prefix, such as "xdc"; or as a word.
std::optional<Address> address_in(simdjson::dom::element json);

/// No bytes may also be null, "" or "0x0".
std::optional<Bytes> bytes_in(simdjson::dom::element json);

/// A Unix time in seconds, from one in seconds, milliseconds, microseconds or nanoseconds.
std::optional<int64_t> seconds_in(simdjson::dom::element json);

/// A receipt's status: a quantity, true or false.
std::optional<int64_t> status_in(simdjson::dom::element json);

}  // namespace ethidx::evm
