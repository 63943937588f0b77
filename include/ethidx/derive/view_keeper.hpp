#pragma once

#include <map>
#include <set>

#include "ethidx/abi/declaration.hpp"
#include "ethidx/pg/database.hpp"

namespace ethidx::derive {

struct PlannedView;

/// Keeps the typed views in step with the ABIs and with the library events that have turned up. Any number of
/// processes may. What stands in the way of a view is a warning, and is tried again.
class ViewKeeper {
 public:
  ViewKeeper(pg::Session& session, std::stop_token stop);

  /// The declaration must outlive this.
  void add_library(const std::string& protocol, const abi::Declaration& declaration);

  /// Costs one small query, at most, unless something has changed.
  void refresh();
  /// False if another refresh is needed though nothing changes: the last was skipped, or met an obstacle.
  [[nodiscard]] bool is_settled() const { return !was_skipped_ && outcome_ == Outcome::done; }
  /// The last refresh of a run, which waits a little for the readers of a view that has to change.
  void finish();

 private:
  enum class Outcome { done, refused, busy };

  struct LibraryEvent {
    std::string protocol;
    const abi::Declaration* declaration;
  };

  Outcome attempt();
  Outcome apply_changes(const std::string& stamp);
  Outcome apply(const PlannedView& view, const std::string& stamp);
  void store_library_twins(pg::Connection& db) const;
  void warn_once(const std::string& message);

  pg::Session& session_;
  std::stop_token stop_;
  std::string schema_;
  std::multimap<Hash32, LibraryEvent> library_;
  std::set<std::string> library_names_;

  std::string seen_state_;
  Outcome outcome_ = Outcome::done;
  bool was_skipped_ = false;
  int failures_ = 0;
  Instant next_look_;
  Instant next_retry_;
  std::set<std::string> warnings_;
};

}  // namespace ethidx::derive
