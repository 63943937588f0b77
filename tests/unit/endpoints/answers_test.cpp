#include "ethidx/endpoints/answers.hpp"

#include <catch2/catch.hpp>

#include "ethidx/endpoints/cross_check.hpp"

using namespace ethidx;
using namespace ethidx::endpoints;

namespace {

/// Three logs in each of the blocks 15 to 17.
Fetched true_answer() {
  Fetched answer;
  for (BlockNumber block = 15; block <= 17; ++block) {
    answer.blocks.push_back({block, {1}});
    for (uint8_t index = 0; index < 3; ++index)
      answer.logs.push_back({{block, 0, index}, {1}, {7}, 99, {.data = {index}}});
  }
  return answer;
}

}  // namespace

TEST_CASE("each way in which an answer differs is found in its block alone, named, and mended") {
  using Logs = std::vector<Log>;
  using Case = std::tuple<Fault, bool, bool, std::function<void(Logs&)>>;
  const auto [fault, is_lie_if_final, is_lie_if_new, spoil] = GENERATE(
      Case{Fault::omission, true, false, [](Logs& logs) { logs.erase(logs.begin() + 4); }},
      Case{Fault::omission, true, false, [](Logs& logs) { logs.erase(logs.begin() + 3, logs.begin() + 6); }},
      Case{Fault::forgery, true, true, [](Logs& logs) { logs[4].body.data = {9}; }},
      Case{Fault::forgery, true, true, [](Logs& logs) { logs[4].timestamp_s = 5; }},
      Case{Fault::forgery, true, true, [](Logs& logs) { std::swap(logs[3].body, logs[4].body); }},
      Case{Fault::other_block, true, false, [](Logs& logs) { logs[3].block_hash = {2}; }},
      Case{Fault::transaction_hash, false, false, [](Logs& logs) { logs[4].transaction_hash = {8}; }},
      Case{Fault::numbering, false, false, [](Logs& logs) { logs[5].key.log_index = 40; }});
  const Fetched truth = true_answer();
  Fetched answer = truth;
  spoil(answer.logs);
  CHECK(differing_blocks(answer, truth, {all_blocks}) == RangeSet{{16, 16}});
  CHECK(differing_blocks(truth, answer, {{17, 20}}).empty());
  CHECK(fault_in(answer, truth, 15) == Fault::none);
  CHECK(fault_in(answer, truth, 16) == fault);
  CHECK(lie_in({}, answer, truth, 16, true).has_value() == is_lie_if_final);
  CHECK(lie_in({}, answer, truth, 16, false).has_value() == is_lie_if_new);
  take_block(answer, truth, 16);
  CHECK(differing_blocks(answer, truth, {all_blocks}).empty());
}

TEST_CASE("two forks differ in a block that has no rows on either") {
  const Fetched one{.blocks = {{5, {1}}}};
  const Fetched other{.blocks = {{5, {2}}}};
  CHECK(differing_blocks(one, other, {all_blocks}) == RangeSet{{5, 5}});
}

TEST_CASE("a Polygon node that serves no state-sync logs is no liar") {
  Fetched answer = true_answer();
  answer.logs.erase(answer.logs.begin() + 5);
  CHECK_FALSE(lie_in(chain_named("polygon").value(), answer, true_answer(), 16, true));
}
