#include "ethidx/store/coverage/anchors.hpp"

namespace ethidx::store {

void add_anchor(pg::Connection& db, const Chain& chain, const BlockRef& block) {
  // More anchors would only tell more exactly where a deep fork begins, and the rows tell that too.
  const int64_t window = std::max<int64_t>(1, chain.partition_blocks / 25);
  db.query(R"(
      WITH thinned AS (
        DELETE FROM anchors WHERE chain_id = $1 AND block_number < $2 AND block_number > (
          SELECT min(block_number) FROM anchors WHERE chain_id = $1 AND block_number >= $4))
      INSERT INTO anchors VALUES ($1, $2, $3) ON CONFLICT DO NOTHING)",
           chain.id, block.number, block.hash, block.number - block.number % window);
}

std::optional<BlockRef> last_anchor(pg::Connection& db, ChainId chain_id, BlockNumber block) {
  const pg::Result found = db.query(
      "SELECT block_number, block_hash FROM anchors WHERE chain_id = $1 AND block_number <= $2 ORDER BY 1 "
      "DESC LIMIT 1",
      chain_id, block);
  if (found.empty()) return std::nullopt;
  return BlockRef{found.front().integer(0), found.front().hex<Hash32>(1)};
}

void forget_anchors(pg::Connection& db, ChainId chain_id, BlockRange heights) {
  db.query("DELETE FROM anchors WHERE chain_id = $1 AND block_number BETWEEN $2 AND $3", chain_id,
           heights.from, heights.to);
}

}  // namespace ethidx::store
