#include "ethidx/store/coverage/chain_tables.hpp"

#include "ethidx/base/guarded.hpp"
#include "ethidx/store/coordination/following.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "ethidx/store/coverage/anchors.hpp"
#include "ethidx/store/coverage/changes.hpp"
#include "ethidx/store/coverage/suspects.hpp"
#include "ethidx/store/coverage/unfinalized.hpp"

namespace ethidx::store {
namespace {

class ChainTables final : public StoredChain {
  template <class Work>
  auto run(Work work) {
    return session_.lock()->run(work);
  }
  template <class Work>
  auto transaction(Work work) {
    return session_.lock()->transaction(work);
  }

 public:
  ChainTables(const pg::Database& database, const Chain& chain, const std::stop_token& stop)
      : chain_(chain), session_(pg::Session(database, stop)) {}

  std::vector<BlockRef> recent_blocks(BlockRange heights) override {
    return run([&](pg::Connection& db) { return unfinalized_blocks(db, chain_.id, heights); });
  }

  std::optional<BlockRef> highest_recent_block() override {
    return run([&](pg::Connection& db) { return highest_stored_block(db, chain_.id); });
  }

  bool fits(const std::vector<BlockRef>& blocks) override {
    return run([&](pg::Connection& db) { return fit_stored_blocks(db, chain_.id, blocks); });
  }

  bool is_marked_final(BlockNumber height) override {
    return run([&](pg::Connection& db) { return is_settled(db, chain_.id, height); });
  }

  std::optional<BlockRef> last_anchor(BlockNumber height) override {
    return run([&](pg::Connection& db) { return store::last_anchor(db, chain_.id, height); });
  }

  // A suspect row may bear any hash, and is to be replaced anyway.
  std::optional<BlockRef> last_block_with_rows(BlockNumber height) override {
    return run([&](pg::Connection& db) {
      RangeSet suspect;
      for (const SuspectRange& one : suspect_ranges(db, chain_.id)) suspect.add(one.blocks);
      for (BlockNumber up_to = height;;) {
        const std::optional<BlockRef> block = store::last_block_with_rows(db, chain_.id, up_to);
        if (!block || !suspect.contains(block->number)) return block;
        up_to = suspect.within({{0, block->number}}).ranges().back().from - 1;
      }
    });
  }

  BlockRange stored_span(BlockRange heights) override {
    if (heights.empty()) return {};
    const pg::Result found = run([&](pg::Connection& db) {
      return db.query(R"(SELECT min(from_block), max(to_block) FROM coverage
                         WHERE chain_id = $1 AND int8range(from_block, to_block, '[]') && int8range($2, $3, '[]'))",
                      chain_.id, heights.from, heights.to);
    });
    const pg::Row& row = found.front();
    return row.is_null(0) ? BlockRange{} : heights.within({row.integer(0), row.integer(1)});
  }

  bool add_recent_blocks(const std::vector<BlockRef>& blocks) override {
    // A later commit that relies on these hashes makes them durable too.
    return transaction([&](pg::Connection& db) {
      db.script("SET LOCAL synchronous_commit = off");
      lock_bookkeeping(db, chain_.id);
      if (!add_unfinalized_blocks(db, chain_.id, blocks)) return false;
      note_regrown(db, chain_.id, blocks.back().number);
      return true;
    });
  }

  void forget_recent_blocks(BlockRange heights) override {
    run([&](pg::Connection& db) { forget_unfinalized_blocks(db, chain_.id, heights); });
  }

  std::optional<BlockRef> mark_final(BlockNumber head, BlockNumber finalized) override {
    return run([&](pg::Connection& db) {
      return settle_blocks(db, chain_.id, head, finalized, chain_.finality_depth);
    });
  }

  void add_anchor(const BlockRef& block) override {
    run([&](pg::Connection& db) { store::add_anchor(db, chain_, block); });
  }

  void forget_anchors(BlockRange heights) override {
    run([&](pg::Connection& db) { store::forget_anchors(db, chain_.id, heights); });
  }

  void remove(BlockRange heights) override {
    transaction([&](pg::Connection& db) { remove_blocks(db, chain_, heights, "reorg"); });
  }

  bool replace(BlockNumber from, const std::vector<BlockRef>& branch, BlockNumber old_head) override {
    return transaction([&](pg::Connection& db) {
      remove_blocks(db, chain_, {from, max_block}, "reorg");
      note_orphaned(db, chain_.id, {branch.back().number + 1, old_head});
      note_regrown(db, chain_.id, branch.back().number);
      const bool added = add_unfinalized_blocks(db, chain_.id, branch);
      if (!added) db.script("ROLLBACK AND CHAIN");
      return added;
    });
  }

 private:
  const Chain& chain_;
  Guarded<pg::Session> session_;
};

}  // namespace

std::unique_ptr<StoredChain> open_stored_chain(const pg::Database& database, const Chain& chain,
                                               const std::stop_token& stop) {
  return std::make_unique<ChainTables>(database, chain, stop);
}

}  // namespace ethidx::store
