#include "ethidx/projection/directives.hpp"

#include <catch2/catch.hpp>
#include <random>

#include "calls/periods.hpp"

namespace ethidx::projection {
namespace {

using Catch::Contains;

TEST_CASE("periods start on UTC's own borders") {
  constexpr int64_t leap_day_noon = 1'709'208'000;  // Thursday, 2024-02-29
  const auto start = [](std::string_view text) {
    const Schedule schedule = parse_schedule(text);
    return schedule.start_of(schedule.period_of(leap_day_noon + 1000));
  };
  CHECK(start("15 minutes") == leap_day_noon + 900);
  CHECK(start("Hour") == leap_day_noon);
  CHECK(start("1 day") == 1'709'164'800);
  CHECK(start("1 week") == 1'708'905'600);
  CHECK(start("1 month") == 1'706'745'600);
  CHECK(start("3 months") == 1'704'067'200);
  for (const char* text :
       {"", "0 blocks", "-1 hour", "1.5 hours", "1 fortnight", "9999999999 days", "1 hour or so"})
    CHECK_THROWS_WITH(parse_schedule(text), Contains("is no period"));
}

TEST_CASE("the ends of periods are found with few headers, however the blocks are spaced") {
  const bool is_even = GENERATE(true, false);
  std::mt19937 random(1);
  std::vector<int64_t> times{0, 1'700'000'000};
  while (times.size() < 200'000) {
    const int64_t usual = times.size() / 5000 % 2 == 0 ? 0 : 40;
    times.push_back(times.back() + (is_even                  ? (random() % 100 == 0 ? 24 : 12)
                                    : random() % 20'000 == 0 ? 20'000
                                                             : usual));
  }
  KnownHeaders known;
  const ReadHeaders read = [&](const RangeSet& heights) {
    for (const BlockRange range : heights.ranges()) {
      for (BlockNumber number = range.from; number <= range.to; ++number)
        REQUIRE(known.emplace(number, BlockRef{number, {}, {}, times.at(number)}).second);
    }
  };
  std::vector<std::pair<BlockNumber, int64_t>> expected;
  for (BlockNumber number = 1; number + 1 < std::ssize(times); ++number) {
    for (int64_t hour = times[number] / 3600; hour < times[number + 1] / 3600; ++hour)
      expected.emplace_back(number, hour * 3600);
  }
  std::vector<std::pair<BlockNumber, int64_t>> found;
  for (const auto& [last, start] :
       ends_by_time(parse_schedule("1 hour"), {0, std::ssize(times) - 1}, known, read))
    found.emplace_back(last.number, start);
  CHECK(found == expected);
  CHECK(known.size() < expected.size() * (is_even ? 6 : 20));
}

TEST_CASE("a call that is wrong is refused with the reason") {
  const std::vector<Input> inputs{
      input_for("token", ValueKind::word), input_for("amount", ValueKind::number), {"at", "timestamptz"}};
  for (const auto& [text, reason] : std::initializer_list<std::pair<const char*, const char*>>{
           {"token.f() returns (bool)", "write a call as"},
           {"a = token.f()", "write a call as"},
           {"amount = token.f() returns (bool)", "has a column amount already"},
           {"a = amount.f() returns (bool)", "amount cannot be given as address"},
           {"a = 0x12.f() returns (bool)", "is no value of the type address"},
           {"a = token.f(address) returns (bool)", "needs a type and a value"},
           {"a = token.f(uint256 at) returns (bool)", "at cannot be given as uint256"},
           {"a = token.f(uint8 300) returns (bool)", "300 is no value of the type uint8"},
           {"a = token.f(uint256 amont) returns (bool)", "did you mean amount?"},
           {"a = token.f(uint256 a) returns (bool)", "'a' is no column"},
           {"a = token.f(string 'open) returns (bool)", "is no column"},
           {"a = token.f() returns (uint7)", "uint7"}}) {
    INFO(text);
    CHECK_THROWS_WITH(parse_contract_call(text, inputs), Contains(reason));
  }
}

}  // namespace
}  // namespace ethidx::projection
