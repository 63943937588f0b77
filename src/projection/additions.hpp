#pragma once

#include "tables.hpp"

namespace ethidx::projection {

/// SQL for what an index of `pg_index` covers, without its name or its table's.
constexpr std::string_view index_shape =
    "indisunique || substring(pg_get_indexdef(indexrelid) FROM ' USING .*')";

/// What the user has added to a projection's tables: grants, policies, indexes, comments and views. They are
/// read before those tables are replaced, and given to the new ones in the same transaction.
class Additions {
 public:
  /// `relation` is the table that readers see, and `successor` is the staging table that describes the new
  /// one.
  void read(pg::Connection& db, const std::string& relation, const Table& successor);

  /// Locks the views, so that readers wait there and do not hold a view while they wait for its table.
  void lock_views(pg::Connection& db) const;

  /// Makes the views read the new tables, which have taken the old ones' names. A view is never dropped: this
  /// throws UsageError if one does not fit.
  void redirect_views(pg::Connection& db) const;

  /// Gives the new tables all else that fits. Returns a sentence for each thing that does not.
  std::vector<std::string> restore(pg::Connection& db) const;

 private:
  struct Addition {
    std::string description;
    std::string statement;
  };

  void read_views(pg::Connection& db, const std::string& relation);
  void read_indexes(pg::Connection& db, const std::string& relation, const Table& successor);
  void read_comments(pg::Connection& db, const std::string& relation, const Table& successor);
  void read_grants(pg::Connection& db, const std::string& relation);
  void read_row_security(pg::Connection& db, const std::string& relation);
  void read_triggers(pg::Connection& db, const std::string& relation);

  /// By oid, with the newest first. A reader locks a view before the older views that it is built on.
  std::map<int64_t, Addition, std::greater<>> views_;
  std::string row_security_;  ///< The statements that switch it on.
  std::vector<Addition> others_;
  std::vector<std::string> losses_;
};

}  // namespace ethidx::projection
