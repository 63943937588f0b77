#pragma once

#include "ethidx/store/dataset.hpp"
#include "parquet/writer.hpp"

namespace ethidx::outputs {

/// How the rows of a dataset's table become those of a Parquet file.
class TableColumns {
 public:
  TableColumns(pg::Connection& db, const store::Table& table);

  [[nodiscard]] const std::vector<ParquetColumn>& columns() const { return columns_; }
  /// Reads in chain order. `rows` is SQL from FROM on.
  [[nodiscard]] std::string query(const std::string& rows) const;
  /// Takes a row of that query.
  void write(const pg::Row& row, ParquetWriter& out) const;

 private:
  const store::Table& table_;
  std::vector<ParquetColumn> columns_;
  std::vector<std::string> selected_;
};

}  // namespace ethidx::outputs
