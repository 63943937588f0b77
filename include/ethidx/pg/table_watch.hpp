#pragma once

#include "ethidx/pg/database.hpp"

namespace ethidx::pg {

/// Tells whether some tables have changed, without a query: their triggers call `notify_table_change()`, and
/// the process listens. It serves one thread at a time.
class TableWatch {
 public:
  /// `key` narrows it to the rows whose `chain_id` has that value, in the tables that have such a column.
  TableWatch(Database database, std::vector<std::string> tables, std::optional<int64_t> key = std::nullopt);

  /// Whether they may have changed since the last call. Call it before reading them. It is also true the
  /// first time, whenever the process is not listening, and every 30 seconds, for changes that fire no
  /// trigger.
  bool take_change();

  /// Returns once a notification has come since the last `take_change`, after `patience`, or when stopped.
  void wait(Duration patience, const std::stop_token& stop) const;

 private:
  Database database_;
  std::vector<std::string> topics_;
  uint64_t seen_ = 0;
  Instant next_check_;
};

}  // namespace ethidx::pg
