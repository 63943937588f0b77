#include "ethidx/store/coverage/unfinalized.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "ethidx/store/dataset.hpp"

namespace ethidx::store {

std::vector<BlockRef> unfinalized_blocks(pg::Connection& db, ChainId chain_id, BlockRange heights) {
  std::vector<BlockRef> blocks;
  for (const pg::Row& row : db.query(R"(SELECT block_number, block_hash, parent_hash FROM unfinalized_blocks
                                    WHERE chain_id = $1 AND block_number BETWEEN $2 AND $3 ORDER BY 1)",
                                     chain_id, heights.from, heights.to)) {
    blocks.push_back({row.integer(0), row.hex<Hash32>(1), row.hex<Hash32>(2)});
  }
  return blocks;
}

bool fit_stored_blocks(pg::Connection& db, ChainId chain_id, const std::vector<BlockRef>& blocks) {
  if (blocks.empty()) return true;
  std::map<BlockNumber, BlockRef> stored;
  for (const BlockRef& block :
       unfinalized_blocks(db, chain_id, {blocks.front().number - 1, blocks.back().number + 1})) {
    stored[block.number] = block;
  }
  const auto contradicts = [&](BlockNumber number, Hash32 BlockRef::*field, const Hash32& expected) {
    return stored.contains(number) && stored[number].*field != expected;
  };
  return std::ranges::none_of(blocks, [&](const BlockRef& block) {
    return contradicts(block.number - 1, &BlockRef::hash, block.parent_hash) ||
           contradicts(block.number, &BlockRef::hash, block.hash) ||
           contradicts(block.number + 1, &BlockRef::parent_hash, block.hash);
  });
}

bool add_unfinalized_blocks(pg::Connection& db, ChainId chain_id, const std::vector<BlockRef>& blocks) {
  if (blocks.empty()) return true;
  if (!fit_stored_blocks(db, chain_id, blocks)) return false;
  std::vector<BlockNumber> numbers;
  std::vector<Hash32> hashes;
  std::vector<Hash32> parents;
  for (const BlockRef& block : blocks) {
    numbers.push_back(block.number);
    hashes.push_back(block.hash);
    parents.push_back(block.parent_hash);
  }
  db.query(R"(INSERT INTO unfinalized_blocks SELECT $1, * FROM unnest($2::bigint[], $3::text[], $4::text[])
              ON CONFLICT DO NOTHING)",
           chain_id, numbers, hashes, parents);
  return true;
}

void add_repaired_blocks(pg::Connection& db, ChainId chain_id, const std::vector<BlockRef>& blocks,
                         BlockRange repaired) {
  lock_bookkeeping(db, chain_id);
  if (!add_unfinalized_blocks(db, chain_id, blocks))
    throw Error("the chain reorganised during the repair, at blocks {}; run it again", to_string(repaired));
}

void forget_unfinalized_blocks(pg::Connection& db, ChainId chain_id, BlockRange heights) {
  db.query("DELETE FROM unfinalized_blocks WHERE chain_id = $1 AND block_number BETWEEN $2 AND $3", chain_id,
           heights.from, heights.to);
}

std::optional<BlockRef> highest_stored_block(pg::Connection& db, ChainId chain_id) {
  const pg::Result found = db.query(R"(SELECT block_number, block_hash, parent_hash FROM unfinalized_blocks
                                   WHERE chain_id = $1 ORDER BY 1 DESC LIMIT 1)",
                                    chain_id);
  if (found.empty()) return std::nullopt;
  return BlockRef{found.front().integer(0), found.front().hex<Hash32>(1), found.front().hex<Hash32>(2)};
}

std::optional<BlockRef> settle_blocks(pg::Connection& db, ChainId chain_id, BlockNumber head,
                                      BlockNumber finalized, int64_t kept) {
  const pg::Result highest = db.query(R"(WITH marked AS (
              UPDATE unfinalized_blocks SET final = true
              WHERE chain_id = $1 AND NOT final AND block_number <= $3 AND block_number >= (
                SELECT max(block_number)
                FROM (SELECT block_number, parent_hash, lag(block_hash) OVER (ORDER BY block_number) AS before
                      FROM unfinalized_blocks WHERE chain_id = $1 AND block_number <= $2) AS links
                WHERE before IS DISTINCT FROM parent_hash)
              RETURNING block_number, block_hash)
              TABLE marked ORDER BY 1 DESC LIMIT 1)",
                                      chain_id, head, finalized);
  db.query("DELETE FROM unfinalized_blocks WHERE chain_id = $1 AND final AND block_number <= $2", chain_id,
           finalized - kept);
  if (highest.empty()) return std::nullopt;
  return BlockRef{highest.front().integer(0), highest.front().hex<Hash32>(1)};
}

bool is_settled(pg::Connection& db, ChainId chain_id, BlockNumber block) {
  return !db.query("SELECT FROM unfinalized_blocks WHERE chain_id = $1 AND block_number = $2 AND final",
                   chain_id, block)
              .empty();
}

std::optional<BlockRef> last_block_with_rows(pg::Connection& db, ChainId chain_id, BlockNumber block) {
  std::vector<std::string> highest;
  std::vector<std::string> hashes;
  for (const auto& dataset : datasets_of(family_of(chain_id))) {
    const std::string rows = fmt::format("FROM {} WHERE chain_id = $1 AND block_number", dataset->table.name);
    highest.push_back(fmt::format("(SELECT max(block_number) {} <= $2)", rows));
    hashes.push_back(fmt::format("SELECT block_hash {} = number", rows));
  }
  const pg::Result found = db.query(fmt::format(R"(
      WITH last AS (SELECT greatest({}) AS number)
      SELECT number, CASE WHEN count(*) = 1 THEN min(block_hash) ELSE '0x' || repeat('f', 64) END
      FROM last, LATERAL ({}) AS hashes GROUP BY 1)",
                                                join(highest, ", "), join(hashes, " UNION ")),
                                    chain_id, block);
  if (found.empty()) return std::nullopt;
  return BlockRef{found.front().integer(0), found.front().hex<Hash32>(1)};
}

}  // namespace ethidx::store
