#include "ethidx/store/write/writer_tuner.hpp"

#include <catch2/catch.hpp>

using namespace ethidx;
using namespace ethidx::store;

namespace {

/// The connections in use for most of five minutes, with a server on which that many run side by side.
int usual_connections(WriterTuner tuner, int cores, bool is_backed_up) {
  std::map<int, int> batches;
  for (Instant now; now < Instant() + 5min; now += 100ms) {
    tuner.note_batch(1000 * static_cast<size_t>(std::min(cores, tuner.connections())), is_backed_up, now);
    ++batches[tuner.connections()];
  }
  return std::ranges::max_element(batches, {}, [](const auto& entry) { return entry.second; })->first;
}

}  // namespace

TEST_CASE("writers grow for as long as that makes the load faster") {
  const WriterTuner tuner(3, 16, {});
  CHECK(usual_connections(tuner, 2, true) == 3);
  CHECK(usual_connections(tuner, 9, true) == 9);
  CHECK(usual_connections(tuner, 64, true) == 16);
}

TEST_CASE("writers do not grow while no rows wait, or past the number that was asked for") {
  CHECK(usual_connections({3, 16, {}}, 9, false) == 3);
  CHECK(usual_connections({1, 1, {}}, 9, true) == 1);
}
