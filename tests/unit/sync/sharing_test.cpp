#include "plan/sharing.hpp"

#include <catch2/catch.hpp>

#include "made_up_jobs.hpp"

using namespace ethidx;
using namespace ethidx::sync;

namespace {

using Classes = std::vector<size_t>;

Filter with_event(Filter filter, uint8_t event) {
  filter.topics[0] = {Hash32{event}};
  return filter;
}

Classes classes_of(const std::vector<Filter>& filters, Lane lane, TaskCode task = TaskCode::events) {
  JobGroup jobs;
  for (const Filter& filter : filters)
    jobs.push_back(made_up_job(std::ssize(jobs), filter, all_blocks, task));
  return sharing_classes(jobs, lane);
}

}  // namespace

TEST_CASE("a backfill shares a search only where that finds no log that nobody takes") {
  CHECK(classes_of({contract(1), contract(2), contract(3)}, Lane::backfill) == Classes{0, 0, 0});
  CHECK(classes_of({with_event(contract(1), 1), with_event(contract(1), 2)}, Lane::backfill) ==
        Classes{0, 0});
  CHECK(classes_of({with_event({}, 1), with_event({}, 2)}, Lane::backfill) == Classes{0, 0});
  CHECK(classes_of({with_event(contract(1), 1), with_event(contract(2), 2)}, Lane::backfill) ==
        Classes{0, 1});
}

TEST_CASE("at the head, all that name contracts share a search, and so do all that name only events") {
  const std::vector filters{with_event(contract(1), 1), with_event({}, 1), contract(2), with_event({}, 2),
                            Filter()};
  CHECK(classes_of(filters, Lane::head) == Classes{0, 1, 0, 1, 4});
}

TEST_CASE("transactions are fetched for each stream alone") {
  CHECK(classes_of({contract(1), contract(2)}, Lane::head, TaskCode::transactions) == Classes{0, 1});
}
