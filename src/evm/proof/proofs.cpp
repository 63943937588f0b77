#include "proofs.hpp"

#include <fmt/core.h>

#include "ethidx/evm/trie.hpp"
#include "ethidx/model/refusal.hpp"
#include "fetch/log_indexes.hpp"

namespace ethidx::evm {
namespace {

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
    fail_proof(Failure::unexplained, header, level, "a log's index has underflowed");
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

Refusal refusal_for(Failure failure, const Header& header, Verification level, std::string_view fault) {
  RefusalKind kind = RefusalKind::unprovable;
  if (failure == Failure::lie) kind = RefusalKind::wrong;
  if (failure == Failure::unexplained) kind = RefusalKind::unverifiable;
  return {.kind = kind,
          .message = fmt::format("in block {}, {}", header.ref.number, fault),
          .block = header.ref.number,
          .level = level,
          .unknown_format = failure == Failure::unknown_format};
}

/// What the receipts root needs and the reply does not have.
std::optional<std::string_view> lacked_by(const Receipts& receipts, const Chain& chain,
                                          const Header& header) {
  if (receipts.lacks_outcome) return "outcome";
  if (receipts.lacks_state_root && commits_to_state_roots(chain, header)) return "state root";
  if (receipts.lacks_type && header.has_base_fee) return "type";
  // OP chains began to hash it in the fork that gave their headers a withdrawals root.
  if (receipts.lacks_deposit_version && header.has_withdrawals) return "deposit version";
  return std::nullopt;
}

void prove_receipts_root(const Chain& chain, const Header& header, const Receipts& receipts) {
  if (receipts.root == header.receipts_root) return;
  const bool strict = chain.is_standard_at(header.ref.number);
  if (!strict && receipts.root_without_system == header.receipts_root) {
    if (chain.has_system_transactions_outside_roots()) return;
    fail_proof(Failure::incomplete, header, Verification::bloom, "system transactions lie outside the roots");
  }
  if (const std::optional<std::string_view> lacked = lacked_by(receipts, chain, header)) {
    fail_proof(Failure::incomplete, header, Verification::receipts,
               fmt::format("a receipt lacks its {}, which the receipts root covers", *lacked));
  }
  Refusal refusal = refusal_for(receipts.unknown_types ? Failure::unknown_format : lie_if(strict), header,
                                Verification::receipts, "the receipts do not reproduce the receipts root");
  refusal.is_mismatch = refusal.kind == RefusalKind::unverifiable;
  throw Refused(std::move(refusal));
}

}  // namespace

void fail_proof(Failure failure, const Header& header, Verification level, std::string_view fault) {
  throw Refused(refusal_for(failure, header, level, fault));
}

void prove_header(const Chain& chain, const Header& header) {
  if (settles_earlier_blocks(chain, header))
    fail_proof(Failure::incomplete, header, Verification::bloom,
               "the header commits to earlier blocks' logs");
  if (header.hash_matches) return;
  Failure failure = lie_if(chain.is_standard_at(header.ref.number));
  if (header.lacks_fields) failure = Failure::incomplete;
  if (header.unknown_fields) failure = Failure::unknown_format;
  fail_proof(failure, header, Verification::bloom, "the header does not hash to its hash");
}

const std::vector<Withdrawal>& proved_withdrawals(const Chain& chain, const Header& header) {
  const auto& [list, match_root] = header.withdrawals;
  if (match_root || (list.empty() && !commits_to_withdrawals(chain)) ||
      (!header.hash_matches && !commits_to_withdrawals(chain)))
    return list;
  // Some providers leave the list out, which is no lie.
  throw Refused(list.empty() ? RefusalKind::passing : RefusalKind::wrong,
                fmt::format("in block {}, the withdrawals do not reproduce their root", header.ref.number),
                header.ref.number);
}

bool reproduce_bloom(const Chain& chain, const Header& header, std::span<const Log> logs) {
  Bloom bloom{};
  for (const Log& log : without_state_sync(chain, header, logs)) add_to_bloom(bloom, log.body);
  return bloom == header.bloom;
}

void prove_by_bloom(const Chain& chain, const Header& header, std::span<const Log> logs) {
  logs = without_state_sync(chain, header, logs);
  const bool strict = chain.is_standard_at(header.ref.number);
  const auto require = [&](bool holds, bool could_hold, std::string_view fault) {
    if (!holds)
      fail_proof(could_hold ? lie_if(strict) : Failure::incomplete, header, Verification::bloom, fault);
  };
  require(reproduce_bloom(chain, header, logs), !has_unreliable_bloom(chain, header),
          "the logs do not reproduce the bloom");
  // Indexes that start again in each transaction cannot show that none is missing.
  require(is_numbered_in_order(logs, true), !counts_in_each_transaction(logs), "the log indexes have a gap");
  require(std::ranges::all_of(logs, [&](const Log& log) { return is_in_place(log, header); }), true,
          "a log is not in the transaction that the header lists");
  if (strict) require_sound_indexes(header, logs, Verification::bloom);
}

void prove_by_receipts(const Chain& chain, const Header& header, const Receipts& receipts) {
  prove_receipts_root(chain, header, receipts);
  const bool strict = chain.is_standard_at(header.ref.number);
  const std::span<const Log> logs = without_state_sync(chain, header, receipts.logs);
  if (!are_in_place(receipts, header) || !is_numbered_in_order(logs, strict)) {
    fail_proof(lie_if(strict), header, Verification::receipts,
               "a log is not labelled with its place in the receipts");
  }
  if (strict) require_sound_indexes(header, logs, Verification::receipts);
}

bool rules_out(const Chain& chain, const Header& header, const BloomQuery& query) {
  if (state_sync_transaction(chain, header.ref)) return false;
  // Other chains may leave the bloom empty although there are logs.
  if (has_unreliable_bloom(chain, header) ||
      (is_empty(header.bloom) && !chain.is_standard_at(header.ref.number))) {
    return header.transactions.empty() && header.receipts_root == ordered_trie_root({});
  }
  return !query.allowed_by(header.bloom);
}

bool surely_rules_out(const Chain& chain, const Header& header, const BloomQuery& query) {
  return header.hash_matches && rules_out(chain, header, query);
}

}  // namespace ethidx::evm
