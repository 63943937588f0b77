#include "proofs.hpp"

#include <fmt/core.h>

#include "ethidx/base/keccak.hpp"
#include "ethidx/evm/trie.hpp"
#include "ethidx/model/refusal.hpp"

namespace ethidx::evm {
namespace {

// Some nodes underflow, to indexes just below 2^32.
constexpr int64_t highest_sound_index = int64_t{1} << 31;

/// No root covers `logIndex`, but it follows from the order.
bool is_numbered_in_order(std::span<const Log> logs, bool must_count_from_zero) {
  int64_t last_underflowed = highest_sound_index;
  for (size_t i = 0; i < logs.size(); ++i) {
    const int64_t index = logs[i].key.log_index;
    if (index > last_underflowed) {
      last_underflowed = index;
      continue;
    }
    const bool starts_transaction =
        i == 0 || logs[i - 1].key.transaction_index != logs[i].key.transaction_index;
    const bool follows_underflow =
        i > 0 && logs[i - 1].key.log_index == last_underflowed && index < last_underflowed / 2;
    if (must_count_from_zero
            ? index != static_cast<int64_t>(i)
            : !starts_transaction && !follows_underflow && index != logs[i - 1].key.log_index + 1) {
      return false;
    }
  }
  return true;
}

/// Underflowed indexes are stored as they come, if they ascend. Where the true ones are known, they are not
/// proved.
void require_sound_indexes(const Header& header, std::span<const Log> logs, Verification level) {
  if (std::ranges::any_of(logs, [](const Log& log) { return log.key.log_index > highest_sound_index; }))
    fail_proof(false, header, level, "a log's index has underflowed");
}

std::span<const Log> without_state_sync(const Chain& chain, const Header& header, std::span<const Log> logs) {
  const std::optional<Hash32> state_sync = state_sync_transaction(chain, header.ref);
  while (!logs.empty() && logs.back().transaction_hash == state_sync) logs = logs.first(logs.size() - 1);
  return logs;
}

bool is_in_place(const Log& log, const Header& header) {
  const auto index = static_cast<size_t>(log.key.transaction_index);
  return log.block_hash == header.ref.hash && log.key.block_number == header.ref.number &&
         (index >= header.transactions.size() || header.transactions[index] == log.transaction_hash);
}

bool are_in_place(const Receipts& receipts, const Header& header) {
  auto log = receipts.logs.begin();
  for (size_t index = 0; index < receipts.log_counts.size(); ++index) {
    for (size_t left = receipts.log_counts[index]; left > 0; --left, ++log) {
      if (log->key.transaction_index != static_cast<int64_t>(index) ||
          log->transaction_hash != receipts.transactions[index] || !is_in_place(*log, header)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

void fail_proof(bool is_wrong, const Header& header, Verification level, std::string_view fault) {
  throw Refused({.kind = is_wrong ? RefusalKind::wrong : RefusalKind::unverifiable,
                 .message = fmt::format("in block {}, {}", header.ref.number, fault),
                 .block = header.ref.number,
                 .level = level});
}

void prove_header(const Chain& chain, const Header& header) {
  if (header.hash_matches) return;
  fail_proof(chain.is_standard_at(header.ref.number) && !header.unknown_fields, header, Verification::bloom,
             "the header does not hash to its hash");
}

void prove_by_bloom(const Chain& chain, const Header& header, std::span<const Log> logs) {
  logs = without_state_sync(chain, header, logs);
  Bloom bloom{};
  for (const Log& log : logs) add_to_bloom(bloom, log.body);

  const bool strict = chain.is_standard_at(header.ref.number);
  const auto require = [&](bool holds, std::string_view fault) {
    if (!holds) fail_proof(strict, header, Verification::bloom, fault);
  };
  require(bloom == header.bloom, "the logs do not reproduce the bloom");
  require(is_numbered_in_order(logs, true), "the log indexes have a gap");
  require(std::ranges::all_of(logs, [&](const Log& log) { return is_in_place(log, header); }),
          "a log is not in the transaction that the header lists");
  if (strict) require_sound_indexes(header, logs, Verification::bloom);
}

void prove_by_receipts(const Chain& chain, const Header& header, const Receipts& receipts) {
  const bool strict = chain.is_standard_at(header.ref.number);
  if (receipts.root != header.receipts_root) {
    if (!strict && !receipts.unknown_types)
      throw Refused({.kind = RefusalKind::unverifiable,
                     .message = fmt::format("in block {}, the receipts do not reproduce the receipts root",
                                            header.ref.number),
                     .block = header.ref.number,
                     .level = Verification::receipts,
                     .is_mismatch = true});
    fail_proof(strict && !receipts.unknown_types, header, Verification::receipts,
               "the receipts do not reproduce the receipts root");
  }
  const std::span<const Log> logs = without_state_sync(chain, header, receipts.logs);
  if (!are_in_place(receipts, header) || !is_numbered_in_order(logs, strict)) {
    fail_proof(strict, header, Verification::receipts,
               "a log is not labelled with its place in the receipts");
  }
  if (strict) require_sound_indexes(header, logs, Verification::receipts);
}

std::optional<Hash32> state_sync_transaction(const Chain& chain, const BlockRef& block) {
  if (!chain.may_have_loose_state_sync(block.number)) return std::nullopt;
  std::string key = "matic-bor-receipt-";
  for (int shift = 56; shift >= 0; shift -= 8) key += static_cast<char>(block.number >> shift);
  return keccak256(key.append(as_text(block.hash)));
}

bool rules_out(const Chain& chain, const Header& header, const BloomQuery& query) {
  if (state_sync_transaction(chain, header.ref)) return false;
  // Other chains may leave the bloom empty although there are logs.
  if (is_empty(header.bloom) && !chain.is_standard_at(header.ref.number)) {
    return header.transactions.empty() && header.receipts_root == ordered_trie_root({});
  }
  return !query.allowed_by(header.bloom);
}

}  // namespace ethidx::evm
