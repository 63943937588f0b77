#include "labels.hpp"

#include <fmt/core.h>

#include "log_indexes.hpp"
#include "log_search.hpp"
#include "proof/log_checks.hpp"
#include "proof/quirks.hpp"
#include "receipts.hpp"

namespace ethidx::evm {
namespace {

void add_headers_of(const Node& node, std::span<const Log> logs, Headers& headers) {
  RangeSet lacking;
  for (const Log& log : logs) {
    if (const BlockNumber block = log.key.block_number; !headers.contains(block))
      lacking.add(BlockRange{block, block});
  }
  headers.merge(find_headers(node, lacking));
}

/// The log index that a search gives for `logs[position]`, if it finds that log.
std::optional<int64_t> index_by_search(const Node& node, std::span<const Log> logs, size_t position) {
  const Log& wanted = logs[position];
  const auto is_alike = [&](const Log& log) {
    return log.transaction_hash == wanted.transaction_hash && log.body == wanted.body;
  };
  if (!node.abilities.logs) return std::nullopt;
  const BlockRange height{wanted.key.block_number, wanted.key.block_number};
  auto earlier = std::ranges::count_if(logs.first(position), is_alike);
  for (const Log& log : try_logs(node, height, filter_for(wanted)).value_or(std::vector<Log>())) {
    if (is_alike(log) && earlier-- == 0) return log.key.log_index;
  }
  return std::nullopt;
}

/// Nothing if the endpoint will not give the receipts.
std::optional<std::vector<Log>> matches_in_receipts(const Node& node, const Header& header,
                                                    const Filter& filter) {
  try {
    std::vector<Log> logs = logs_from_receipts(node, header);
    keep_matching(logs, filter);
    return logs;
  } catch (const Refused& refused) {
    if (refused.refusal().kind != RefusalKind::method && !refused.refusal().level) throw;
    return std::nullopt;
  }
}

/// Returns whether it changed the log.
bool place_in_header(const Node& node, const Header& header, Log& log) {
  const std::vector<Hash32>& listed = header.transactions;
  const auto index = static_cast<size_t>(log.key.transaction_index);
  if (listed.empty() || (index < listed.size() && listed[index] == log.transaction_hash)) return false;
  if (const auto found = std::ranges::find(listed, log.transaction_hash); found != listed.end()) {
    log.key.transaction_index = found - listed.begin();
    return true;
  }
  // State syncs and other chains' system calls have logs, and are not always listed.
  const BlockNumber block = header.ref.number;
  if (!node.chain.is_standard_at(block) || has_state_sync(node.chain)) return false;
  throw node.contradiction(block, fmt::format("it gave a log of a transaction that block {} lacks", block));
}

}  // namespace

void renumber_receipt_logs(const Node& node, const Header& header, std::span<Log> logs) {
  logs = logs.first(without_state_sync(node.chain, header, logs).size());
  if (counts_through_block(logs)) return;
  std::optional<bool>& search_counts_through = node.habits.search_counts_through_block;
  if (!search_counts_through) {
    size_t position = 0;
    while (logs[position].key.log_index == static_cast<int64_t>(position)) ++position;
    if (const std::optional<int64_t> index = index_by_search(node, logs, position))
      search_counts_through = *index == static_cast<int64_t>(position);
  }
  if (search_counts_through.value_or(counts_in_each_transaction(logs))) count_through_block(logs);
}

void note_search_numbering(const Node& node, std::span<const Log> logs) {
  // Polygon's nodes number the logs of a state sync apart.
  if (!has_state_sync(node.chain) && has_restarting_index(logs)) {
    node.habits.search_restarts_indexes = true;
    node.habits.search_counts_through_block = false;
  }
}

void renumber_found_logs(const Node& node, std::vector<Log>& logs, const Filter& filter, Headers& headers) {
  note_search_numbering(node, logs);
  Habits& habits = node.habits;
  if (!habits.search_restarts_indexes || habits.receipts_restart_indexes || !node.abilities.receipts) return;
  add_headers_of(node, logs, headers);
  std::vector<Log> renumbered;
  for (std::span<const Log> rest = logs; !rest.empty();) {
    const BlockNumber block = rest.front().key.block_number;
    const std::span<const Log> found = logs_within(rest, {block, block});
    rest = rest.subspan(found.size());
    std::optional<std::vector<Log>> own;
    if (!habits.receipts_restart_indexes)
      own = matches_in_receipts(node, header_of(node, headers, found.front()), filter);
    const bool is_whole = own && own->size() >= found.size();
    habits.receipts_restart_indexes |= is_whole && has_restarting_index(*own);
    move_into(renumbered, is_whole ? std::move(*own) : std::vector(found.begin(), found.end()));
  }
  logs = std::move(renumbered);
}

void place_in_transactions(const Node& node, std::vector<Log>& logs, Headers& headers,
                           bool reads_every_header) {
  const auto place_all = [&] {
    for (Log& log : logs) {
      if (!headers.contains(log.key.block_number)) continue;
      node.habits.misplaces_transactions |= place_in_header(node, header_of(node, headers, log), log);
    }
  };
  place_all();
  if (!node.habits.misplaces_transactions && !reads_every_header) return;
  add_headers_of(node, logs, headers);
  place_all();
  tidy_reply(node, logs, {0, max_block}, {});
}

}  // namespace ethidx::evm
