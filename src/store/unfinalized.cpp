#include "ethidx/store/unfinalized.hpp"

namespace ethidx::store {

std::vector<BlockRef> unfinalized_blocks(Connection& db, ChainId chain_id, BlockRange heights) {
  std::vector<BlockRef> blocks;
  for (const Row& row : db.query(R"(SELECT block_number, block_hash, parent_hash FROM unfinalized_blocks
                                    WHERE chain_id = $1 AND block_number BETWEEN $2 AND $3 ORDER BY 1)",
                                 chain_id, heights.from, heights.to)) {
    blocks.push_back({row.integer(0), row.hex<Hash32>(1), row.hex<Hash32>(2)});
  }
  return blocks;
}

bool add_unfinalized_blocks(Connection& db, ChainId chain_id, const std::vector<BlockRef>& blocks) {
  if (blocks.empty()) return true;
  std::map<BlockNumber, BlockRef> stored;
  for (const BlockRef& block :
       unfinalized_blocks(db, chain_id, {blocks.front().number - 1, blocks.back().number + 1})) {
    stored[block.number] = block;
  }
  const auto contradicts = [&](BlockNumber number, Hash32 BlockRef::*field, const Hash32& expected) {
    return stored.contains(number) && stored[number].*field != expected;
  };
  std::vector<BlockNumber> numbers;
  std::vector<Hash32> hashes;
  std::vector<Hash32> parents;
  for (const BlockRef& block : blocks) {
    if (contradicts(block.number - 1, &BlockRef::hash, block.parent_hash) ||
        contradicts(block.number, &BlockRef::hash, block.hash) ||
        contradicts(block.number + 1, &BlockRef::parent_hash, block.hash)) {
      return false;
    }
    numbers.push_back(block.number);
    hashes.push_back(block.hash);
    parents.push_back(block.parent_hash);
  }
  db.query(R"(INSERT INTO unfinalized_blocks SELECT $1, * FROM unnest($2::bigint[], $3::text[], $4::text[])
              ON CONFLICT DO NOTHING)",
           chain_id, numbers, hashes, parents);
  return true;
}

void forget_unfinalized_blocks(Connection& db, ChainId chain_id, BlockRange heights) {
  db.query("DELETE FROM unfinalized_blocks WHERE chain_id = $1 AND block_number BETWEEN $2 AND $3", chain_id,
           heights.from, heights.to);
}

}  // namespace ethidx::store
