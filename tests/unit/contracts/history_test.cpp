#include "proxies/history.hpp"

#include <catch2/catch.hpp>
#include <random>

namespace ethidx::contracts {
namespace {

std::set<Address> applying_at(const store::Implementations& all, LogPlace place) {
  std::set<Address> found;
  for (const store::Implementation& one : all) {
    if (one.span.contains(place)) found.insert(one.address);
  }
  return found;
}

TEST_CASE(
    "every log has the implementation of its time, and only one outside the blocks of silent upgrades") {
  const int seed = GENERATE(range(0, 200));
  std::mt19937 random(seed);
  std::map<LogPlace, Address> truth{{{}, Address{1}}};
  std::set<BlockNumber> silent;
  const BlockRange with_events{1000, 1'000'000};
  ProxyHistory history({ProxyKind::eip1967}, with_events);
  const auto end = static_cast<uint8_t>(2 + seed % 6);
  for (uint8_t version = 2; version < end; ++version) {
    const LogPlace place{with_events.from + static_cast<int64_t>(random() % (seed % 2 == 0 ? 900'000 : 12)),
                         version};
    truth[place] = Address{version};
    random() % 2 == 0 ? history.add_announcement(place, {Address{version}})
                      : void(silent.insert(place.block));
  }
  const auto true_at = [&](LogPlace place) { return std::prev(truth.upper_bound(place))->second; };

  size_t reads = 0;
  for (; const auto block = history.block_to_read(); ++reads)
    history.add_state(*block, {true_at({*block + 1, -1})});
  CHECK(reads <= 2 + 21 * truth.size());
  const store::Implementations found = history.implementations();
  for (const auto& [upgrade, address] : truth) {
    for (const LogPlace place :
         {LogPlace{upgrade.block - 1, 5}, {upgrade.block, 0}, upgrade, {upgrade.block + 1, 0}}) {
      if (!with_events.contains(place.block) || silent.contains(place.block)) continue;
      INFO("seed " << seed << ", block " << place.block << ", log " << place.log_index);
      CHECK(applying_at(found, place) == std::set{true_at(place)});
    }
  }
}

TEST_CASE("with no old state, nothing applies before the first announcement") {
  ProxyHistory history({ProxyKind::eip1967}, {10, 90});
  history.add_announcement({50, 3}, {Address{2}});
  history.note_no_state(history.block_to_read().value());
  CHECK_FALSE(history.block_to_read());
  history.add_state(500, {Address{2}});
  CHECK(applying_at(history.implementations(), {50, 2}).empty());
  CHECK(applying_at(history.implementations(), {50, 3}) == std::set{Address{2}});
}

TEST_CASE("an event that only looks like an announcement changes nothing") {
  ProxyHistory history({ProxyKind::eip1967}, {10, 90});
  history.add_announcement({50, 3}, {Address{9}});
  while (const auto block = history.block_to_read()) history.add_state(*block, {Address{1}});
  CHECK(history.implementations() == store::Implementations{{Address{1}}});
}

}  // namespace
}  // namespace ethidx::contracts
