#include <catch2/catch.hpp>

#include "ethidx/endpoints/cross_check.hpp"

namespace ethidx::endpoints {
namespace {

Fetched logs_with_data(BlockNumber block, std::initializer_list<uint8_t> values) {
  Fetched answer;
  for (const uint8_t value : values)
    answer.logs.push_back({.key = {block, 0, std::ssize(answer.logs)}, .body = {.data = {value}}});
  return answer;
}

TEST_CASE("where honest clients list more rows or fewer, only an altered row is a lie") {
  const auto [id, block] = GENERATE(table<ChainId, BlockNumber>({{999, 7}, {10, 19'022}}));
  const Fetched proved = logs_with_data(block, {1});
  CHECK_FALSE(lie_in(chain_with_id(id), logs_with_data(block, {2, 1}), proved, block, true));
  CHECK_FALSE(lie_in(chain_with_id(id), {}, proved, block, true));
  CHECK(lie_in(chain_with_id(id), logs_with_data(block, {2}), proved, block, true));
  CHECK(lie_in(chain_with_id(1), logs_with_data(block, {2, 1}), proved, block, true));
}

}  // namespace
}  // namespace ethidx::endpoints
