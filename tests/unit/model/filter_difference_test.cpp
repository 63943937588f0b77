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
