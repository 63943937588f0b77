#include "ethidx/pipeline/factory.hpp"

namespace ethidx::pipeline {

bool Factory::refresh(store::Session& session, const Chain& chain) {
  const auto read_on = [&](store::Connection& db) {
    return store::read_announcements(db, chain, id_, least_);
  };
  while (session.transaction(read_on)) {
  }
  const std::scoped_lock lock(refreshing_);
  const Children before = children();
  const Children after =
      session.run([&](store::Connection& db) { return store::load_children(db, id_, before); });
  *children_.lock() = after;
  return before.revision >= 0 && after.revision != before.revision;
}

}  // namespace ethidx::pipeline
