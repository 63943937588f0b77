#pragma once

#include "ethidx/pg/connection.hpp"

namespace ethidx::projection {

/// PostgreSQL has refused the SQL of one of a projection's files.
class Mistake : public UsageError {
 public:
  /// `columns` are those that the SQL gets in `event` or `batch`.
  Mistake(std::string_view file, std::string_view sql, const pg::DatabaseError& error,
          std::span<const std::string> columns);

  /// The message with the line of the file in `folder`, if that is a folder and the line is known.
  [[nodiscard]] std::string located_in(const std::string& folder) const;

 private:
  std::string file_;
  std::string first_line_;
  std::optional<size_t> line_;  ///< Of the SQL as it is stored.
};

/// Calls `work`, which runs `sql`, the text of `file`. If PostgreSQL refuses that, it is the user's mistake.
template <class Work>
void blaming(std::string_view file, std::string_view sql, std::span<const std::string> columns, Work&& work) {
  try {
    work();
  } catch (const pg::DatabaseError& error) {
    if (error.passing()) throw;
    throw Mistake(file, sql, error, columns);
  }
}

}  // namespace ethidx::projection
