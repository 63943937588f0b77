#include "ethidx/sync/factory.hpp"

namespace ethidx::sync {

bool Factory::refresh(pg::Session& session, const Chain& chain) {
  const auto read_on = [&](pg::Connection& db) { return store::read_announcements(db, chain, id_, least_); };
  while (session.transaction(read_on)) {
  }
  const std::scoped_lock lock(refreshing_);
  const Children before = children();
  const Children after =
      session.run([&](pg::Connection& db) { return store::load_children(db, id_, before); });
  *children_.lock() = after;
  return before.revision >= 0 && after.revision != before.revision;
}

}  // namespace ethidx::sync
