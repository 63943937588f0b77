// Which rows an export reads.
#pragma once

#include "ethidx/pg/connection.hpp"
#include "ethidx/store/catalog/selection.hpp"

namespace ethidx::query {

/// Begins the transaction in which an export is planned and read.
void begin_export(pg::Connection& db, TaskCode task);

struct ViewRows {
  std::optional<Hash32> topic;  ///< An anonymous event has none.
  std::string condition;        ///< SQL over `events`.
};

/// The rows of the view of that name, stored or of the library, if there is one.
std::optional<ViewRows> rows_of_view(pg::Connection& db, std::string_view name);

/// A condition on `events`: the row has one of the topics, or is in one of the views.
std::string any_event_of(const std::set<Hash32>& topics, const std::vector<ViewRows>& views);

/// Widens the condition `rows`, which may be empty, by the selection's rows in `blocks`. `events` is empty or
/// comes from `any_event_of`, and leaves only those events, or the transactions that have one.
void add_exported_rows(std::string& rows, pg::Connection& db, const store::Selection& selection,
                       BlockRange blocks, const std::string& events);

}  // namespace ethidx::query
