#pragma once

#include "filters.hpp"

namespace ethidx::query {

/// An order in which no two rows are equal: what the user asked for, and then the rest of the key. So a page
/// can start after the last row of the one before, however deep it is. There is no I/O here.
class RowOrder {
 public:
  /// `asked` is PostgREST's, as in `balance.desc,holder`. `key` is in the order that an index has. Throws
  /// UsageError.
  RowOrder(const Relation& relation, const std::vector<std::string>& key, std::string_view asked);

  /// What follows ORDER BY.
  [[nodiscard]] std::string sql() const;
  /// SQL for a row's place in this order, as JSON text.
  [[nodiscard]] std::string place_sql() const;
  /// The `next` of a page that ends at that place.
  [[nodiscard]] std::string cursor_at(std::string_view place) const;
  /// SQL that is true for the rows after a cursor. Throws UsageError for one of another order.
  std::string after(const std::string& cursor, Arguments& arguments) const;

 private:
  struct Term {
    std::string name;  ///< Quoted.
    bool may_be_null = false;
    bool descends = false;
    bool nulls_first = false;
  };

  [[nodiscard]] std::string mark() const;
  [[nodiscard]] std::vector<std::optional<std::string>> values_in(const std::string& cursor) const;

  std::vector<Term> terms_;
};

}  // namespace ethidx::query
