#include "ethidx/model/chain.hpp"

#include <catch2/catch.hpp>

namespace ethidx {
namespace {

TEST_CASE("a chain that is known only by name has no rules that make a failed proof a lie") {
  const auto [name, id] = GENERATE(table<const char*, ChainId>({{"avalanche", 43114},
                                                                {"gnosis", 100},
                                                                {"linea", 59144},
                                                                {"scroll", 534352},
                                                                {"zkSync Era", 324},
                                                                {"zksync", 324},
                                                                {"celo", 42220},
                                                                {"unichain", 130},
                                                                {"sonic", 146},
                                                                {"anvil", 31337}}));
  const Chain chain = chain_named(name).value_or(Chain{});
  CHECK(chain.id == id);
  CHECK_FALSE(chain.is_standard_at(1'000'000'000));
}

TEST_CASE("each listed depth lasts for the chain's finality time") {
  for (Chain chain : known_chains()) {
    if (is_aptos(chain.id)) continue;
    CAPTURE(chain.name);
    const int64_t listed = chain.finality_depth;
    chain.set_block_time(chain.block_time);
    CHECK(chain.finality_depth == listed);
  }
}

TEST_CASE("faster blocks deepen finality, and slower ones never make it shallower than listed") {
  Chain chain = chain_with_id(10);
  chain.set_block_time(200ms);
  CHECK(chain.finality_depth == 9000);
  chain.set_block_time(1h);
  CHECK(chain.block_time == 2s);
  CHECK(chain.finality_depth == 900);
  chain.set_block_time(0s);
  CHECK(chain.finality_depth == 180'000);
}

}  // namespace
}  // namespace ethidx
