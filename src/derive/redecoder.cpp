#include "ethidx/derive/redecoder.hpp"

#include "ethidx/pg/copy_buffer.hpp"
#include "ethidx/store/catalog/abis.hpp"
#include "ethidx/store/catalog/verified_abis.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "ethidx/store/coverage/changes.hpp"
#include "ethidx/store/write/decoded_columns.hpp"
#include "ethidx/store/write/partitions.hpp"
#include "ethidx/store/write/stored_log.hpp"

namespace ethidx::derive {
namespace {

using pg::Connection;
using pg::Row;
using store::BacklogEntry;

// A reorg waits for the step that is under way, and the head waits for the reorg.
constexpr int64_t rows_per_step = 5'000;
// A step may scan its whole window for a rare topic.
constexpr int64_t windows_per_partition = 50;

constexpr std::string_view selected_rows =
    "FROM events WHERE chain_id = $1 AND block_number BETWEEN $2 AND $3 "
    "AND ($4::text[] IS NULL OR event_signature = ANY ($4) OR contract_address = ANY ($4))";

constexpr std::string_view read_columns =
    "block_number, transaction_index, log_index, decoding, event_name, coalesce(declaration_id, 0), "
    "declaration_id IN (SELECT id FROM declarations WHERE origin IN ('abi', 'explorer'))";
enum Column {
  block,
  transaction_index,
  log_index,
  decoding,
  event_name,
  declaration_id,
  by_abi,
  contract,
  data,
  first_topic
};

/// The topics, selectors and contracts that the entries want within `window`, or nothing if they want all. It
/// leaves out those of `other_bytes`, which are for another table.
std::optional<std::vector<std::string>> topics_within(const std::vector<BacklogEntry>& entries,
                                                      BlockRange window, size_t other_bytes) {
  std::vector<std::string> topics;
  for (const BacklogEntry& entry : entries) {
    if (!entry.blocks.overlaps(window)) continue;
    if (entry.topic == store::any_topic) return std::nullopt;
    if (entry.topic.size() != 2 + 2 * other_bytes) topics.push_back(entry.topic);
  }
  return topics;
}

bool replaces(const DecodedLog& decoded, const Row& row, const LogBody& log, const abi::Catalog& catalog) {
  const auto stored =
      static_cast<Decoding>(std::ranges::find(decoding_names, row.view(decoding)) - decoding_names.begin());
  if (decoded.decoding == stored && decoded.declaration_id == row.integer(declaration_id)) {
    return row.is_null(event_name) && !decoded.event_name.empty();
  }
  if (row.boolean(by_abi) || decoded.decoding >= stored) return true;
  // A weaker result may only mean that this process lacks the library. With a declaration at hand, it is a
  // doubt.
  return decoded.decoding == Decoding::guessed && catalog.declares(log);
}

void update_rows(Connection& db, ChainId chain_id, BlockRange blocks, const pg::CopyBuffer& rows) {
  db.script(fmt::format(R"(CREATE TEMPORARY TABLE redecoded ON COMMIT DROP AS
                           SELECT block_number, transaction_index, log_index, {} FROM events WITH NO DATA)",
                        store::decoded_columns()));
  db.copy("redecoded", std::array{rows.view()});
  db.query(fmt::format(R"(UPDATE events e SET ({}) = ({}) FROM redecoded r
                          WHERE e.chain_id = $1 AND e.block_number BETWEEN $2 AND $3
                            AND (e.block_number, e.transaction_index, e.log_index)
                              = (r.block_number, r.transaction_index, r.log_index))",
                       store::decoded_columns(), store::decoded_columns("r.")),
           chain_id, blocks.from, blocks.to);
}

}  // namespace

std::vector<abi::Abi> stored_abis(Connection& db, ChainId chain_id) {
  std::vector<abi::Abi> abis;
  for (store::StoredAbi& stored : store::load_abis(db, chain_id)) {
    abi::Abi& abi = abis.emplace_back(
        abi::Abi{std::move(stored.name), {}, std::move(stored.addresses), std::move(stored.blocks)});
    for (const std::string& text : stored.declarations) abi.events.push_back(abi::parse_declaration(text));
    for (const std::string& text : stored.former_declarations)
      abi.former_events.push_back(abi::parse_declaration(text));
    for (const std::string& text : stored.functions) abi.functions.push_back(abi::parse_declaration(text));
  }
  return abis;
}

void refresh_abis(Connection& db, ChainId chain_id, abi::Catalog& catalog) {
  const int64_t revision = store::abi_revision(db);
  if (revision == catalog.abi_revision()) return;
  std::vector<abi::VerifiedAbi> verified;
  for (const store::StoredVerifiedAbi& stored : store::load_verified_abis(db, chain_id)) {
    abi::VerifiedAbi& abi = verified.emplace_back(
        abi::VerifiedAbi{stored.name, {}, stored.address, stored.span, stored.known_from});
    for (const std::string& text : stored.declarations) abi.events.push_back(abi::parse_declaration(text));
  }
  catalog.set_abis(stored_abis(db, chain_id), revision, verified);
}

BlockRange first_blocks_to_redecode(Connection& db, std::string_view rows, ChainId chain_id,
                                    BlockRange& window, const std::optional<std::vector<std::string>>& topics,
                                    int64_t most_rows) {
  const pg::Result found =
      db.query(fmt::format(R"(SELECT coalesce(min(block_number), 0), coalesce(max(block_number), -1), count(*)
                              FROM (SELECT block_number {} ORDER BY 1 LIMIT $5) first)",
                           rows),
               chain_id, window.from, window.to, topics, most_rows);
  const BlockRange blocks{found.front().integer(0), found.front().integer(1)};
  if (found.front().integer(2) == most_rows) window.to = blocks.to;
  return blocks;
}

Redecoder::Redecoder(pg::Session& session, Chain chain, abi::Catalog& catalog, SignatureStore& signatures,
                     CallDecoder& calls, const std::stop_token& stop)
    : session_(session),
      chain_(std::move(chain)),
      catalog_(catalog),
      signatures_(signatures),
      calls_(calls),
      stop_(stop) {}

int64_t Redecoder::run_due(const std::function<void()>& between_steps) {
  std::vector<BacklogEntry> entries;
  RangeSet unwritten{all_blocks};
  session_.run([&](Connection& db) {
    entries = store::due_backlog(db, chain_.id);
    refresh_abis(db, chain_.id, catalog_);
    call_tables_.clear();
    if (entries.empty()) return;
    for (const auto& dataset : store::datasets_of(family_of(chain_.id))) {
      const store::Table& table = dataset->table;
      if (!table.has_parameters && !table.has_calls) continue;
      const std::vector<store::Partition> partitions = store::existing_partitions(db, chain_, table.task);
      for (const store::Partition& partition : partitions) unwritten.remove(partition.blocks);
      if (table.has_calls && !partitions.empty()) call_tables_.push_back(&table);
    }
  });
  if (entries.empty()) return 0;

  RangeSet left;
  for (const BacklogEntry& entry : entries) left.add(entry.blocks);
  left.remove(unwritten);
  loaded_.clear();
  int64_t changed_rows = 0;
  while (const auto next = left.first_within(all_blocks)) {
    if (stop_.stop_requested()) throw Cancelled();
    const BlockRange window = next->first(1 + chain_.partition_blocks / windows_per_partition);
    const Step taken = session_.transaction([&](Connection& db) { return step(db, entries, window); });
    changed_rows += taken.changed_rows;
    left.remove(BlockRange{0, taken.done});
    between_steps();
  }
  session_.transaction([&](Connection& db) {
    store::lock_bookkeeping(db, chain_.id);
    store::advance_backlog(db, entries, max_block);
  });
  return changed_rows;
}

Redecoder::Step Redecoder::step(Connection& db, const std::vector<BacklogEntry>& entries, BlockRange window) {
  const auto of_events = topics_within(entries, window, sizeof(Selector));
  const auto of_calls = topics_within(entries, window, sizeof(Hash32));
  const auto means_any = [](const auto& topics) { return !topics || !topics->empty(); };
  BlockRange with_events;
  if (means_any(of_events))
    with_events = first_blocks_to_redecode(db, selected_rows, chain_.id, window, of_events, rows_per_step);
  std::vector<BlockRange> with_calls(call_tables_.size());
  for (size_t i = 0; i < with_calls.size() && means_any(of_calls); ++i)
    with_calls[i] = calls_.next_blocks(db, *call_tables_[i], window, of_calls);
  // Only the blocks with rows are locked, so that new ones can be written meanwhile.
  RangeSet blocks{with_events};
  for (const BlockRange range : with_calls) blocks.add(range);
  store::lock_blocks(db, chain_.id, blocks.within({window}));

  RangeSet changed_blocks;
  std::vector<Hash32> lost_topics;
  std::set<Selector> awaited;
  Step taken{window.to,
             redecode_events(db, with_events.within(window), of_events, changed_blocks, lost_topics)};
  for (size_t i = 0; i < with_calls.size(); ++i) {
    const BlockRange range = with_calls[i].within(window);
    const int64_t changed =
        range.empty() ? 0 : calls_.redecode(db, *call_tables_[i], range, of_calls, awaited);
    with_calls[i] = changed > 0 ? range : BlockRange();
    taken.changed_rows += changed;
  }

  store::lock_bookkeeping(db, chain_.id);
  if (!changed_blocks.empty()) store::record_change(db, chain_.id, "redecode", changed_blocks.span());
  for (size_t i = 0; i < with_calls.size(); ++i) {
    if (!with_calls[i].empty())
      store::record_change(db, chain_.id, "redecode", with_calls[i], {{0, call_tables_[i]->task}});
  }
  store::await_signatures(db, chain_.id, lost_topics, window);
  store::await_functions(db, chain_.id, {awaited.begin(), awaited.end()}, window);
  store::advance_backlog(db, entries, window.to);
  return taken;
}

int64_t Redecoder::redecode_events(Connection& db, BlockRange blocks,
                                   const std::optional<std::vector<std::string>>& topics,
                                   RangeSet& changed_blocks, std::vector<Hash32>& lost_topics) {
  // Under the lock, no newer ABI can arrive and be overwritten.
  refresh_abis(db, chain_.id, catalog_);
  const pg::Result rows =
      db.query(fmt::format("SELECT {}, {} {}", read_columns, store::body_columns, selected_rows), chain_.id,
               blocks.from, blocks.to, topics);
  load_signatures(rows);

  int64_t changed_rows = 0;
  pg::CopyBuffer updates;
  DecodedLog decoded;
  for (const Row& row : rows) {
    const LogBody log = store::body_in(row, contract);
    catalog_.decode(log, {row.integer(block), row.integer(log_index)}, decoded);
    if (!replaces(decoded, row, log, catalog_)) continue;
    updates.begin_row(3 + store::decoded_column_count);
    for (const Column key : {block, transaction_index, log_index}) updates.bigint(row.integer(key));
    store::add_decoded(updates, decoded);
    changed_blocks.add(BlockRange{row.integer(block), row.integer(block)});
    if (decoded.event_name.empty() && log.topic_count > 0) lost_topics.push_back(log.topic_slots[0]);
    ++changed_rows;
  }
  if (changed_rows > 0) update_rows(db, chain_.id, changed_blocks.span(), updates);
  return changed_rows;
}

void Redecoder::load_signatures(const pg::Result& rows) {
  std::vector<Hash32> topics;
  for (const Row& row : rows) {
    if (row.is_null(first_topic)) continue;
    if (const auto topic = row.hex<Hash32>(first_topic); loaded_.insert(topic).second)
      topics.push_back(topic);
  }
  if (topics.empty()) return;
  for (const StoredSignature& stored : signatures_.find(topics)) catalog_.add_signature(stored);
}

}  // namespace ethidx::derive
