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

/// A projection's tables. It has a schema of its own, which holds its functions. A rebuild fills staging
/// tables there, which the projection's SQL finds first and readers never do. All of this needs a
/// transaction, and whatever makes or drops tables needs one of a TableChanger.
class Tables {
 public:
  Tables(pg::Connection& db, std::string main_schema, std::string projection);

  /// Makes empty staging tables. Throws UsageError if the SQL is wrong, or a table's name is another's.
  void make_staging(const Files& files);
  /// Gives readers the rows of the staging tables. A table whose definition has changed is replaced.
  void publish(const Files& files);
  void remove();

  /// Those that its SQL writes now.
  [[nodiscard]] std::vector<Table> in_use(bool rebuilding) const;

  /// Throws UsageError if this transaction has prepared to write any table but the staging tables.
  void require_no_other_writes(std::string_view file) const;

  /// Makes a TRUNCATE of a staging table an error. It is for a trial that is then rolled back.
  void forbid_truncation() const;

  /// Calls `work` while names mean what they do in the projection's SQL.
  void as_projection(const std::function<void()>& work) const;

 private:
  void drop_schema();
  void make_schema(const Files& files, bool with_tables);
  void require_plain_tables() const;
  [[nodiscard]] std::vector<Table> describe(const std::string& schema) const;
  /// Whether the table that readers see can take the new one's rows.
  [[nodiscard]] bool can_keep(const Table& table) const;
  /// The names of its tables that are not among `kept`, and that no other projection shares.
  [[nodiscard]] std::vector<std::string> names_to_drop(const std::vector<Table>& kept) const;
  void delete_rows(const std::vector<std::string>& except);
  /// Calls `work`, which drops the tables of those names, and then drops the projection's own schema.
  void while_dropping(const std::vector<std::string>& names, const std::function<void()>& work);
  /// Drops `old`, and makes and fills `fresh`. Returns what could not be carried over.
  std::vector<std::string> replace(const std::vector<std::string>& old, const std::vector<Table>& fresh);
  void create_like(const Table& table);
  void copy_rows(const Table& table);
  void keep_constraint_names(const std::string& original, const std::string& copy);
  void record_undo_of(const std::string& relation);
  [[nodiscard]] std::string visible(const std::string& table) const;

  pg::Connection& db_;
  std::string main_schema_;
  std::string projection_;
  std::string own_schema_;
};

}  // namespace ethidx::projection
