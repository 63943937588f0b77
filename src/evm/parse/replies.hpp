#pragma once

#include <simdjson.h>

#include "block_data.hpp"

namespace ethidx::evm {

// Each throws Refused if the reply is malformed.

int64_t parse_number(simdjson::dom::element json);
std::vector<Log> parse_logs(simdjson::dom::element json);
Header parse_header(simdjson::dom::element json);
/// Those that its hash covers.
std::map<std::string_view, Bytes> parse_header_fields(simdjson::dom::element json);
/// A header with its body.
Header parse_full_block(simdjson::dom::element json, const Chain& chain, bool recovers_senders = false);
/// Of the block that `json` and `block` are of.
Withdrawals parse_withdrawals(simdjson::dom::element json, const BlockRef& block);
ReceiptFacts parse_receipt_facts(simdjson::dom::element json);

/// The receipts of a block. One whose transaction is `outside_root` is left out of the root. If
/// `own_block` is given, those that name another block are set apart.
Receipts parse_receipts(simdjson::dom::element json, const std::optional<Hash32>& outside_root,
                        Detail detail = Detail::logs, std::optional<BlockNumber> own_block = std::nullopt);
/// The logs of one receipt, which may be null.
std::optional<std::vector<Log>> parse_receipt_logs(simdjson::dom::element json);

}  // namespace ethidx::evm
