#include "ethidx/sync/factory.hpp"
#include "ethidx/base/heartbeat.hpp"

namespace ethidx::sync {

void Factory::refresh(pg::Session& session, const Chain& chain) {
  const auto read_on = [&](pg::Connection& db) { return store::read_announcements(db, chain, id_, least_); };
  while (session.transaction(read_on)) Heartbeat::beat();

  const std::scoped_lock lock(refreshing_);
  const Children after =
      session.run([&](pg::Connection& db) { return store::load_children(db, id_, children()); });
  *children_.lock() = after;
}

void Factory::forget_from(BlockNumber block) {
  const auto children = children_.lock();
  children->read_to = std::min(children->read_to, block - 1);
}

}  // namespace ethidx::sync
