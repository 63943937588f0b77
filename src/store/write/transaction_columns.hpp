#pragma once

#include <string>
#include <string_view>

namespace ethidx::store {

/// The columns of `transactions` that come from the chain, in the order of a TransactionRows' row, joined by
/// commas, each after `prefix`. A row ends with `stream_ids`.
std::string transaction_columns(std::string_view prefix = "");

}  // namespace ethidx::store
