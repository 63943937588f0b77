#include "ethidx/chain/canonical_chain.hpp"

#include <catch2/catch.hpp>

#include "ethidx/base/log.hpp"
#include "ethidx/chain/deep_fork.hpp"
#include "made_up_chain.hpp"

using namespace ethidx;
using namespace ethidx::chain;

namespace {

struct World {
  World() { log::configure(log::Level::error, ""); }

  /// What a process does when it starts. The last twenty blocks are not final.
  CanonicalChain& start(BlockNumber head) {
    network.heard = {{1, head, head - 20}};
    canonical.emplace(rules, network, stored);
    canonical->take_tip(canonical->survey(std::nullopt));
    canonical->reconcile(false);
    return *canonical;
  }

  /// A bounded run, with rows in every so many blocks.
  void store(BlockRange blocks, BlockNumber head, int64_t every = 1) {
    start(head).anchor(blocks);
    stored.covered.add(blocks);
    for (BlockNumber height = blocks.from; height <= blocks.to; ++height) {
      if (height % every == 0) stored.rows[height] = network.block(height);
      if (height > head - 20) stored.recent[height] = network.block(height);
    }
  }

  /// Where the next start finds a deep fork.
  std::optional<BlockNumber> deep_fork(BlockNumber head) {
    try {
      start(head);
      return std::nullopt;
    } catch (const DeepFork& fork) {
      return fork.from;
    }
  }

  Chain rules{.id = 1, .name = "test", .finality_depth = 50};
  MadeUpNetwork network;
  ChainInMemory stored;
  std::optional<CanonicalChain> canonical;
};

using Tags = std::vector<CanonicalChain::Tags>;

}  // namespace

TEST_CASE_METHOD(World, "a fork at any height is a reorg above finality, and a deep fork below it") {
  const BlockNumber fork = GENERATE(range(0, 104));
  const int64_t every = GENERATE(1, 7, 1000);
  CAPTURE(fork, every);
  store({10, 100}, 100, every);
  network.fork_at = fork;
  const std::optional<BlockNumber> from = deep_fork(GENERATE(100, 500));
  if (fork > 80) {
    CHECK_FALSE(from);
    CHECK(stored.covered == RangeSet{{10, std::min<BlockNumber>(fork - 1, 100)}});
    return;
  }
  REQUIRE(from);
  CHECK(*from <= fork);
  if (fork > 10 + every) CHECK(*from > fork - every);
  CHECK(stored.covered == RangeSet{{10, 100}});
  stored.remove({*from, max_block});
  CHECK_FALSE(deep_fork(500));
}

TEST_CASE_METHOD(World,
                 "an unchanged chain costs two questions, and its final hashes give way to an anchor") {
  store({10, 100}, 100);
  network.questions = 0;
  start(300);
  CHECK(network.questions == 2);
  CHECK(stored.recent.empty());
  CHECK(stored.anchors.rbegin()->first == 100);
}

TEST_CASE_METHOD(World, "a chain that was reset to below all stored blocks is told from one that lags") {
  store({50, 100}, 100, 1000);
  CHECK_FALSE(deep_fork(5));
  network.fork_at = 0;
  CHECK(deep_fork(5) == 0);
}

TEST_CASE_METHOD(World, "without anchors, an old fork's rows are found below the right ones") {
  store({1, 100}, 200);
  network.fork_at = 30;
  for (BlockNumber height = 101; height <= 400; ++height) stored.rows[height] = network.block(height);
  stored.covered.add(BlockRange{101, 400});
  stored.anchors.clear();
  CHECK(deep_fork(500) == 30);
}

TEST_CASE_METHOD(World,
                 "a fork that comes amid a backfill is found below the rows that were fetched after it") {
  const BlockNumber fork = GENERATE(0, 700, 890, 950);
  start(1000).anchor({1, 980});
  stored.covered.add(BlockRange{1, 980});
  for (BlockNumber height = 1; height <= 980; ++height) {
    if (height == fork + 70 || (height == 970 && fork == 950)) network.fork_at = fork;
    stored.rows[height] = network.block(height);
  }
  CHECK(deep_fork(1000) == fork);
}

TEST_CASE_METHOD(World, "an anchor of blocks that were never stored is no deep fork") {
  store({1, 20}, 200);
  start(200).anchor({100, 150});
  network.fork_at = 120;
  CHECK_FALSE(deep_fork(200));
  CHECK(stored.anchors.rbegin()->first == 20);
}

TEST_CASE_METHOD(World, "final blocks that no endpoint has any more are not given up") {
  store({1, 50}, 200);
  network.fork_at = 10;
  network.earliest = 100;
  CHECK_FALSE(deep_fork(200));
}

TEST_CASE_METHOD(World, "no anchor is added above ones that have not been checked") {
  store({1, 100}, 100);
  network.fork_at = 40;
  CanonicalChain unchecked(rules, network, stored);
  unchecked.take_tip({500, 480});
  unchecked.anchor({1, 500});
  CHECK(deep_fork(500) == 40);
}

TEST_CASE_METHOD(World, "no single endpoint sets the head or finality while others answer") {
  const CanonicalChain chain(rules, network, stored);
  const auto tip_of = [&](std::vector<Position> heard, std::optional<BlockNumber> needed = std::nullopt) {
    network.heard = std::move(heard);
    const Tip tip = chain.survey(needed);
    return std::pair(tip.head, tip.finalized);
  };
  using Both = std::pair<BlockNumber, BlockNumber>;
  CHECK(tip_of({{1, 100, 90}}) == Both{100, 90});
  CHECK(tip_of({{1, 100}}) == Both{100, 50});
  CHECK(tip_of({{1, 100, 100}, {1, 100, 80}, {1, 100, 80}}) == Both{100, 80});
  CHECK(tip_of({{1, 100, 100}, {1, 100}, {1, 100}}) == Both{100, 50});
  CHECK(tip_of({{1, 100, 30}, {1, 100}}) == Both{100, 30});
  CHECK(tip_of({{1, 900, 880}, {1, 100, 80}, {1, 99, 79}}) == Both{100, 80});
  CHECK(tip_of({{1, 103, 80}, {1, 100, 80}, {1, 99, 79}}, 102) == Both{103, 80});
  // One that lags far behind does not hold finality back.
  CHECK(tip_of({{1, 900, 880}, {1, 100, 80}}) == Both{900, 880});
}

TEST_CASE_METHOD(World,
                 "finality goes on by depth when the endpoint that gave the tag is gone, and never back") {
  CanonicalChain chain(rules, network, stored);
  const Instant began = Clock::now();
  const auto finalized = [&](BlockNumber head, const Tags& tags, Duration later) {
    return chain.advance(head, tags, BlockTag::latest, 0, began + later).finalized;
  };
  CHECK(finalized(100, {{90}}, 0s) == 90);
  CHECK(finalized(200, {{}}, 1s) == 90);
  CHECK(finalized(210, {{}}, 1min) == 160);
  CHECK(finalized(211, {{120}}, 2min) == 160);
}

TEST_CASE_METHOD(World,
                 "a follower rolls back to a branch, unless it parts below what it has seen become final") {
  store({1, 100}, 100);
  CanonicalChain& chain = start(100);
  REQUIRE(chain.extend({network.block(101)}));
  chain.advance(101, Tags{{85}}, BlockTag::latest, 0, Clock::now());
  chain.mark_final(Clock::now());
  const HashAt hash_at = [&](BlockNumber height) { return network.hash_at(height); };
  CHECK_FALSE(chain.fork_of(network.block(99), hash_at));

  network.fork_at = 95;
  CHECK_FALSE(chain.extend({network.block(102)}));
  REQUIRE(chain.roll_back(chain.fork_of(network.block(97), hash_at).value(), {network.block(95)}, 101));
  CHECK(stored.covered == RangeSet{{1, 94}});
  CHECK(chain.tip().head == 95);
  CHECK(chain.tip().target == 94);

  network.fork_at = GENERATE(85, 60);
  const Fork deep = chain.fork_of(network.block(93), hash_at).value();
  CHECK(deep.from == network.fork_at);
  CHECK_THROWS_AS(chain.roll_back(deep, {network.block(deep.from)}, 95), DeepFork);
  CHECK(stored.covered == RangeSet{{1, 94}});
}

TEST_CASE_METHOD(World, "a follower compares a run of recent blocks once for each head") {
  store({10, 90}, 100);
  CanonicalChain& follower = start(100);
  follower.reconcile(true);
  const int asked = network.questions;
  follower.reconcile(true);
  CHECK(network.questions == asked);

  network.fork_at = 88;
  follower.take_tip({101, 80});
  follower.reconcile(true);
  CHECK(stored.recent.rbegin()->first == 87);
}
