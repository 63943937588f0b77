#include "ethidx/model/filter_difference.hpp"

#include <catch2/catch.hpp>

using namespace ethidx;

namespace {

constexpr Address first{1};
constexpr Address second{2};

Filter of(std::set<Address> addresses, std::set<Hash32> events = {}) {
  return {std::move(addresses), {std::move(events)}};
}

}  // namespace

TEST_CASE("a filter contains those that are no wider at any position") {
  CHECK(contains(of({}), of({first}, {{7}})));
  CHECK(contains(of({first, second}), of({first})));
  CHECK_FALSE(contains(of({first}), of({})));
  CHECK_FALSE(contains(of({first, second}, {{7}}), of({first})));
}

TEST_CASE("what an added address or event leaves to fetch is a filter") {
  CHECK(difference(of({first, second}, {{7}}), of({first})) == of({second}, {{7}}));
  CHECK(difference(of({first}, {{7}, {8}}), of({first}, {{7}})) == of({first}, {{8}}));
}

TEST_CASE("there is no difference where a filter cannot say it, or nothing is gained") {
  CHECK_FALSE(difference(of({}), of({first})));
  CHECK_FALSE(difference(of({first, second}, {{7}, {8}}), of({first}, {{7}})));
  CHECK_FALSE(difference(of({second}), of({first})));
  CHECK_FALSE(difference(of({first}), of({first})));
}

TEST_CASE("an account's stream is contained only in one with that account, or with no filter") {
  const Filter own{.accounts = {first}};
  CHECK(contains(Filter{}, own));
  CHECK(contains({.accounts = {first, second}}, own));
  CHECK(contains(own, {.addresses = {second}, .accounts = {first}, .only_sent = true}));
  CHECK_FALSE(contains(own, {.accounts = {first, second}}));
  CHECK_FALSE(contains({.accounts = {first}, .only_sent = true}, own));
  CHECK_FALSE(contains(of({second}), {.addresses = {second}, .accounts = {first}}));
  CHECK_FALSE(contains(own, of({second})));
  CHECK_FALSE(difference({.accounts = {first, second}}, own));
}

TEST_CASE("an account's searches together match what its filter does") {
  const std::array topics{Hash32{7}, as_topic(first), as_topic(second)};
  const Filter filter =
      GENERATE_COPY(Filter{.accounts = {first}}, Filter{.addresses = {second}, .accounts = {first}},
                    Filter{.topics = {{{topics[0]}, {topics[1], topics[2]}}}, .accounts = {second}});
  int matched = 0;
  for (size_t number = 0; number < size_t{2} * 4 * 27; ++number) {
    const LogBody log{number % 2 == 0 ? first : second,
                      static_cast<uint8_t>(number / 2 % 4),
                      {topics.at(number / 8 % 3), topics.at(number / 24 % 3), topics.at(number / 72)}};
    const bool is_found =
        std::ranges::any_of(filter.searches(), [&](const Filter& one) { return one.matches(log); });
    CHECK(is_found == filter.matches(log));
    matched += is_found ? 1 : 0;
  }
  CHECK(matched > 0);
}
