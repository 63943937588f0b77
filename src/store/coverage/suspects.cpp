#include "ethidx/store/coverage/suspects.hpp"

#include "ethidx/store/coordination/locks.hpp"

namespace ethidx::store {
namespace {

/// SQL for the coverage `c` of the other streams that may share rows with the stream $1, in the task $2 and
/// the blocks $3, at the level $4 or below.
constexpr std::string_view coverage_sharing_rows = R"(
    streams own JOIN streams other ON other.chain_id = own.chain_id AND other.id <> own.id
    JOIN coverage c ON c.stream_id = other.id
    WHERE own.id = $1 AND c.task = $2 AND int8range(c.from_block, c.to_block, '[]') && $3::int8multirange
      AND c.verification <= $4
      AND (c.task <> 'events' OR coalesce(lists_overlap(own.addresses, other.addresses), true)
           AND coalesce(lists_overlap(own.topics_0, other.topics_0), true)
           AND coalesce(lists_overlap(own.topics_1, other.topics_1), true)
           AND coalesce(lists_overlap(own.topics_2, other.topics_2), true)
           AND coalesce(lists_overlap(own.topics_3, other.topics_3), true)))";

// A second opinion at `bloom` may have been of the block's hash alone, which does not vouch for the data.
constexpr std::string_view is_on_one_word = "NOT (c.confirmed AND c.verification <> 'bloom')";

void add_suspect(pg::Connection& db, ChainId chain_id, const SuspectRange& suspect) {
  db.query(R"(INSERT INTO suspect_ranges (chain_id, stream_id, task, blocks, verification, rpc_id)
              VALUES ($1, $2, $3, $4, $5, $6))",
           chain_id, suspect.stream_id, to_string(suspect.task), multirange(suspect.blocks),
           to_string(suspect.level), suspect.liar);
}

/// One for each stream, task and level.
std::vector<SuspectRange> as_suspects(const std::vector<CoveredRange>& ranges, RpcId liar) {
  std::map<std::tuple<StreamId, TaskCode, Verification>, std::vector<BlockRange>> groups;
  for (const CoveredRange& range : ranges)
    groups[{range.stream_id, range.task, range.level}].push_back(range.blocks);
  std::vector<SuspectRange> suspects;
  suspects.reserve(groups.size());
  for (auto& [key, blocks] : groups)
    suspects.push_back(
        {0, std::get<0>(key), std::get<1>(key), RangeSet(std::move(blocks)), std::get<2>(key), liar});
  return suspects;
}

/// The liar's rows may have replaced those of these streams, or have been lent to them.
std::vector<CoveredRange> coverage_relying_on(pg::Connection& db, const SuspectRange& suspect) {
  static const std::string sql =
      fmt::format("SELECT c.stream_id, c.from_block, c.to_block, c.verification FROM {} AND {}",
                  coverage_sharing_rows, is_on_one_word);
  std::vector<CoveredRange> ranges;
  for (const pg::Row& row : db.query(sql, suspect.stream_id, to_string(suspect.task),
                                     multirange(suspect.blocks), to_string(suspect.level))) {
    for (const BlockRange blocks : suspect.blocks.within({{row.integer(1), row.integer(2)}}).ranges())
      ranges.push_back({row.integer(0), blocks, suspect.task, parse_verification(row.view(3)).value()});
  }
  return ranges;
}

void withdraw(pg::Connection& db, ChainId chain_id, const SuspectRange& suspect) {
  for (const BlockRange blocks : suspect.blocks.ranges())
    remove_coverage(db, chain_id, blocks, {{suspect.stream_id, suspect.task}});
  add_suspect(db, chain_id, suspect);
}

}  // namespace

bool SuspectRange::is_settled_by(const Provenance& answer) const {
  if (answer.level == Verification::receipts) return true;
  return liar ? answer.rpc_id != liar : answer.confirmed && answer.level >= level;
}

std::vector<SuspectRange> suspect_ranges(pg::Connection& db, ChainId chain_id, BlockRange blocks) {
  std::vector<SuspectRange> suspects;
  for (const pg::Row& row : db.prepared(R"(
      SELECT id, stream_id, task, verification, rpc_id, lower(part), upper(part) - 1
      FROM suspect_ranges, unnest(blocks * int8multirange(int8range($2, $3, '[]'))) AS part
      WHERE chain_id = $1 ORDER BY id, part)",
                                        chain_id, blocks.from, blocks.to)) {
    if (suspects.empty() || suspects.back().id != row.integer(0)) {
      suspects.push_back({row.integer(0),
                          row.integer(1),
                          parse_task_code(row.view(2)).value(),
                          {},
                          parse_verification(row.view(3)).value(),
                          row.optional_integer(4)});
    }
    suspects.back().blocks.add(BlockRange{row.integer(5), row.integer(6)});
  }
  return suspects;
}

void raise_dispute(pg::Connection& db, const Stream& stream, TaskCode task, const RangeSet& blocks,
                   Verification level) {
  static const std::string sql = fmt::format(R"(
      INSERT INTO suspect_ranges (chain_id, stream_id, task, blocks, verification)
      SELECT c.chain_id, c.stream_id, c.task, range_agg(int8range(c.from_block, c.to_block, '[]')) * $3, max(c.verification)
      FROM {} GROUP BY 1, 2, 3)",
                                             coverage_sharing_rows);
  if (blocks.empty()) return;
  add_suspect(db, stream.chain_id, {0, stream.id, task, blocks, level});
  db.query(sql, stream.id, to_string(task), multirange(blocks), to_string(level));
}

void clear_suspicion(pg::Connection& db, const SuspectRange& suspect) {
  db.query("UPDATE suspect_ranges SET blocks = blocks - $2 WHERE id = $1", suspect.id,
           multirange(suspect.blocks));
  db.query("DELETE FROM suspect_ranges WHERE id = $1 AND isempty(blocks)", suspect.id);
}

std::vector<Liar> liars_in_doubt(pg::Connection& db, ChainId chain_id) {
  std::vector<Liar> liars;
  for (const pg::Row& row :
       db.query("SELECT id, lies, doubted_up_to FROM rpcs WHERE chain_id = $1 AND doubted_up_to IS NOT NULL",
                chain_id))
    liars.push_back({row.integer(0), row.integer(1), parse_verification(row.view(2)).value()});
  return liars;
}

std::vector<CoveredRange> coverage_on_word_of(pg::Connection& db, const Liar& liar) {
  static const std::string sql = fmt::format(R"(
      SELECT stream_id, from_block, to_block, task, verification FROM coverage c
      WHERE (rpc_id = $1 OR $1 = ANY (merged_from)) AND verification <= $2 AND {})",
                                             is_on_one_word);
  std::vector<CoveredRange> ranges;
  for (const pg::Row& row : db.query(sql, liar.id, to_string(liar.doubted_up_to))) {
    ranges.push_back({row.integer(0),
                      {row.integer(1), row.integer(2)},
                      parse_task_code(row.view(3)).value(),
                      parse_verification(row.view(4)).value()});
  }
  return ranges;
}

void keep_coverage_of(pg::Connection& db, const Liar& liar) {
  db.query("UPDATE rpcs SET doubted_up_to = NULL WHERE id = $1 AND lies = $2 AND doubted_up_to <= $3",
           liar.id, liar.lies, to_string(liar.doubted_up_to));
}

RangeSet withdraw_coverage_of(pg::Connection& db, ChainId chain_id, const Liar& liar) {
  lock_chain_alone(db, chain_id);
  keep_coverage_of(db, liar);
  const std::vector<SuspectRange> served = as_suspects(coverage_on_word_of(db, liar), liar.id);
  RangeSet blocks;
  for (const SuspectRange& suspect : served) {
    withdraw(db, chain_id, suspect);
    blocks.add(suspect.blocks);
  }
  for (const SuspectRange& suspect : served) {
    for (const SuspectRange& other : as_suspects(coverage_relying_on(db, suspect), liar.id))
      withdraw(db, chain_id, other);
  }
  return blocks;
}

std::string newest_doubt(pg::Connection& db, ChainId chain_id) {
  return db
      .query(R"(SELECT concat((SELECT max(id) FROM suspect_ranges WHERE chain_id = $1),
                              (SELECT ' ' || sum(lies) FROM rpcs WHERE chain_id = $1 AND doubted_up_to IS NOT NULL)))",
             chain_id)
      .front()
      .text(0);
}

}  // namespace ethidx::store
