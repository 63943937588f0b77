#pragma once

#include "ethidx/projection/registry.hpp"

namespace ethidx::projection {

struct Table {
  std::string name;
  std::string relation;  ///< Quoted, with its schema.
  std::string columns;   ///< Those that can be written, quoted and joined by commas.
  std::string key;       ///< The same for the primary key.
  std::string shape;     ///< Equal for tables that were made alike.
  bool shared = false;
};

/// A projection's tables. It has a schema of its own for its functions, and there a rebuild fills a second
/// set of tables, which its SQL finds first and readers never do. All of this needs a transaction.
class Tables {
 public:
  Tables(pg::Connection& db, std::string main_schema, std::string projection);

  /// Makes the second set, empty. Throws UsageError if the SQL is wrong, or a table's name is another's.
  void make_aside(const Files& files);
  /// Puts the rows of the second set in place of the projection's.
  void publish(const Files& files);
  void remove();

  /// Those that its SQL writes now.
  [[nodiscard]] std::vector<Table> in_use(bool rebuilding) const;

  /// Throws UsageError if this transaction has prepared to write any table but those aside.
  void require_no_other_writes(std::string_view file) const;

  /// Calls `work` while names mean what they do in the projection's SQL.
  void as_projection(const std::function<void()>& work) const;

 private:
  void make_schema(const Files& files, bool with_tables);
  void require_plain_tables() const;
  [[nodiscard]] std::vector<Table> describe(const std::string& schema) const;
  /// Whether the table that readers see can take the new one's rows.
  [[nodiscard]] bool can_keep(const Table& table) const;
  void release(const std::vector<Table>& kept);
  void keep_constraint_names(const std::string& original, const std::string& copy);
  void record_undo_of(const std::string& relation);
  [[nodiscard]] std::string visible(const std::string& table) const;

  pg::Connection& db_;
  std::string main_schema_;
  std::string projection_;
  std::string own_schema_;
};

}  // namespace ethidx::projection
