#include "ethidx/pool/share.hpp"

#include <catch2/catch.hpp>

using namespace ethidx;
using namespace ethidx::pool;

namespace {

using Counts = std::vector<int>;

struct Processes {
  StoredClaim& add(int wanted, int held = 0, Duration age = 1h) {
    claims.reserve(8);
    const auto process = static_cast<int64_t>(claims.size());
    return claims.emplace_back(StoredClaim{{.slots = held, .wanted = wanted}, process, false, age});
  }

  /// What each process makes of the same claims.
  [[nodiscard]] Counts each(int slots, int Share::*field) const {
    Counts counts;
    counts.reserve(claims.size());
    for (size_t own = 0; own < claims.size(); ++own) {
      std::vector<StoredClaim> seen = claims;
      seen[own].is_own = true;
      counts.push_back(divide(slots, seen).*field);
    }
    return counts;
  }

  /// The usable slots once all have stored their bids, time after time.
  Counts settled(int slots) {
    for (int round = 0; round < 3; ++round) {
      const Counts bids = each(slots, &Share::bid);
      for (size_t i = 0; i < bids.size(); ++i) {
        if ((claims[i].claim.slots == 0) != (bids[i] == 0)) claims[i].age = 0s;
        claims[i].claim.slots = bids[i];
      }
    }
    return each(slots, &Share::usable);
  }

  std::vector<StoredClaim> claims;
};

}  // namespace

TEST_CASE_METHOD(Processes, "a process alone gets every slot, even before it wants one") {
  add(0);
  CHECK(each(4, &Share::usable) == Counts{0});
  CHECK(settled(4) == Counts{4});
}

TEST_CASE_METHOD(Processes, "each gets the slots that it wants, up to an equal part") {
  add(8, 8);
  add(1);
  add(8);
  CHECK(each(8, &Share::usable) == Counts{4, 0, 0});
  CHECK(settled(8) == Counts{4, 1, 3});
}

TEST_CASE_METHOD(Processes, "slots that two have claimed at the same moment are used by neither") {
  add(4, 4);
  add(4, 4);
  CHECK(each(4, &Share::usable) == Counts{0, 0});
  CHECK(settled(4) == Counts{2, 2});
}

TEST_CASE_METHOD(Processes, "one slot goes to the longest waiter, once its holder has had a turn") {
  StoredClaim& holder = add(1, 1, 200ms);
  add(1, 0, 3s);
  add(1, 0, 5s);
  CHECK(settled(1) == Counts{1, 0, 0});
  holder.age = 2s;
  CHECK(settled(1) == Counts{0, 0, 1});
}

TEST_CASE_METHOD(Processes, "the head does not wait in line") {
  add(1, 1, 0s);
  add(1, 0, 0s).claim.for_head = true;
  CHECK(settled(1) == Counts{0, 1});
}

TEST_CASE_METHOD(Processes, "the rate that one leaves unused goes to the others") {
  add(0).claim.rate_wanted = 10;
  add(4);
  add(4);
  CHECK(each(4, &Share::rate) == Counts{10, 45, 45});
}

TEST_CASE_METHOD(Processes, "only the younger process counts the other's leases against an endpoint") {
  add(2).claim.in_use = 2;
  add(1).claim.in_use = 1;
  CHECK(each(4, &Share::used_by_elders) == Counts{0, 2});
}
