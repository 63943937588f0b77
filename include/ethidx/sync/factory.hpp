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
  /// Takes up the announcements that were stored since.
  void refresh(pg::Session& session, const Chain& chain);

  /// After a reorg, it knows no children from that block on until it is refreshed.
  void forget_from(BlockNumber block);

 private:
  store::FactoryId id_;
  Verification least_;
  std::mutex refreshing_;
  Guarded<Children> children_;
};

}  // namespace ethidx::sync
