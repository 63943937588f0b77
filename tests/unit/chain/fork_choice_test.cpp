#include "ethidx/chain/fork_choice.hpp"

#include <catch2/catch.hpp>

using namespace ethidx;
using namespace ethidx::chain;

namespace {

constexpr Instant now = Instant() + 1000h;
constexpr FollowedBranch followed{100, now - 1s, 1s};

bool first_prevails(const std::vector<BranchVote>& votes) {
  return prevails(votes.front(), votes, followed, now);
}

BranchVote loyal(BlockNumber head, Duration still_for = 1s) {
  return {head, std::nullopt, now - still_for};
}

}  // namespace

TEST_CASE("an endpoint that only lags is no reorg") {
  CHECK_FALSE(first_prevails({loyal(90, 0s)}));
}

TEST_CASE("a lone endpoint that moves to a shorter branch is followed, and one that was stuck there is not") {
  CHECK(first_prevails({{97, 95, now}}));
  CHECK_FALSE(first_prevails({{97, 95, now - 1min}}));
}

TEST_CASE("most endpoints decide, among those that have reached the fork") {
  const BranchVote rival{101, 99, now, now};
  CHECK_FALSE(first_prevails({rival, loyal(100), loyal(100)}));
  CHECK(first_prevails({rival, rival, loyal(100)}));
  CHECK(first_prevails({rival, loyal(98), loyal(98)}));
}

TEST_CASE("a tie goes to the branch that has stayed the longer") {
  CHECK_FALSE(first_prevails({{101, 99, now, now}, loyal(100)}));
  CHECK(first_prevails({{103, 99, now, now - 3s}, loyal(100)}));
}

TEST_CASE("endpoints that stand still do not outvote a branch that grows") {
  const BranchVote rival{110, 99, now, now - 9s};
  CHECK(first_prevails({rival, loyal(100, 10s), loyal(100, 10s)}));
  CHECK_FALSE(first_prevails({rival, loyal(100), loyal(100)}));
}
