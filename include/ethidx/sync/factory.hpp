#pragma once

#include "ethidx/base/guarded.hpp"
#include "ethidx/pg/database.hpp"
#include "ethidx/store/catalog/factories.hpp"

namespace ethidx::sync {

/// The children of one factory, as far as its parent stream has got. Any thread may use it.
class Factory {
 public:
  Factory(store::FactoryId id, Verification least) : id_(id), least_(least) {}

  [[nodiscard]] Children children() const { return children_.copy(); }
  /// Takes up the announcements that were stored since. Returns whether children were taken back.
  bool refresh(pg::Session& session, const Chain& chain);

 private:
  store::FactoryId id_;
  Verification least_;
  std::mutex refreshing_;
  Guarded<Children> children_;
};

}  // namespace ethidx::sync
