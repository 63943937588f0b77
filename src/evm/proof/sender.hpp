#pragma once

#include <simdjson.h>

#include "ethidx/base/bytes.hpp"

namespace ethidx::evm {

/// Who signed a transaction of one of Ethereum's types. Nothing if its signature is no valid one.
std::optional<Address> recover_sender(simdjson::dom::object transaction, int64_t type);

}  // namespace ethidx::evm
