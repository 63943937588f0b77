#pragma once

#include <map>

#include "ethidx/model/chain_source.hpp"

namespace ethidx::evm {

/// One endpoint, for the length of one fetch.
struct Node;

// What datasets fetch their rows with. Each verifies at the level of the request, and throws Refused.

Fetched fetch_logs(const Node& node, const FetchRequest& request);

/// Those of the filter's accounts, or else those with a matching log, or with no filter all. They are joined
/// with their receipts.
Fetched fetch_transactions(const Node& node, const FetchRequest& request);

/// Those from or to the filter's accounts, or else those of the transactions with a matching log, or with no
/// filter all. Unless logs select them, it also gives the withdrawals.
Fetched fetch_traces(const Node& node, const FetchRequest& request);

struct HeaderFields {
  BlockRef ref;
  size_t transaction_count = 0;
  /// Those that its hash covers, by their names in JSON-RPC. Numbers are big-endian.
  const std::map<std::string_view, Bytes>& fields;
};

/// One record for each block. `bloom` proves the header by its hash, and `receipts` its count of transactions
/// too.
Fetched fetch_headers(const Node& node, const FetchRequest& request,
                      const std::function<Record(const HeaderFields&)>& to_record);

}  // namespace ethidx::evm
