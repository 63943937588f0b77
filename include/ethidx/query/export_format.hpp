#pragma once

#include <map>

#include "ethidx/pg/connection.hpp"
#include "ethidx/store/dataset.hpp"

namespace ethidx::query {

/// Spells the rows of a dataset's table as lines of CSV or JSON.
class ExportFormat {
 public:
  enum class Style { csv, jsonl };

  ExportFormat(pg::Connection& db, const store::Table& table, Style style);

  /// The query for the rows that meet `condition`, in chain order.
  [[nodiscard]] std::string query(const std::string& condition) const;
  [[nodiscard]] std::string header() const;
  void append_line(std::string& out, const pg::Row& row) const;

 private:
  struct Field {
    std::string name;
    bool is_json = false;  ///< Its text goes into JSON as it is, and not as a string.
  };

  void select_parameters(pg::Connection& db);
  static void append_members(std::string& out, const std::vector<Field>& fields, const pg::Row& row,
                             int column);

  const store::Table& table_;
  Style style_;
  std::vector<Field> fields_;
  std::vector<std::string>
      selected_;  ///< The fields, then for named parameters the declaration and each of them.
  std::map<int64_t, std::vector<Field>> parameters_;  ///< By declaration.
};

}  // namespace ethidx::query
