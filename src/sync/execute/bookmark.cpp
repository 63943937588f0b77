#include "bookmark.hpp"

#include "ethidx/datasets/aptos_events.hpp"
#include "ethidx/store/coverage/coverage.hpp"

namespace ethidx::sync {

Bookmark find_bookmark(Guarded<pg::Session>& session, const Stream& stream, BlockNumber version) {
  const std::optional<datasets::StoredEvent> last = session.lock()->run(
      [&](pg::Connection& db) { return datasets::last_event_before(db, stream, version); });
  const auto is_covered_to = [&session, id = stream.id, from = last ? last->version : 0](BlockNumber to) {
    const BlockRange between{from, to};
    return between.empty() || session.lock()->run([&](pg::Connection& db) {
      return store::covered_blocks(db, id, TaskCode::events, between, Verification::checked);
    }) == RangeSet{between};
  };
  return {last ? last->sequence_number + 1 : 0, is_covered_to};
}

}  // namespace ethidx::sync
