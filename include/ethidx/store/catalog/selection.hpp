#pragma once

#include "ethidx/model/filter.hpp"
#include "ethidx/model/stream.hpp"
#include "ethidx/model/task.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

/// Stored rows of one chain: the events that a filter matches, or their transactions.
struct Selection {
  ChainId chain_id = 0;
  TaskCode task = TaskCode::events;
  Filter filter;
  std::optional<int64_t> factory_id;  ///< Narrows it to that factory's children.

  [[nodiscard]] bool selects_all() const { return filter.selects_all() && !factory_id; }
};

bool contains(const Selection& outer, const Selection& inner);

struct StreamSelection {
  StreamId id = 0;
  std::string name;
  bool retired = false;
  Selection own;
};

std::vector<StreamSelection> stream_selections(pg::Connection& db, ChainId chain_id, TaskCode task);

/// That of the stream of this name, if it is stored.
std::optional<Selection> stream_selection(pg::Connection& db, ChainId chain_id, TaskCode task,
                                          std::string_view stream);

/// Whether its rows are those of the transactions whose logs the filter matches.
bool is_selected_by_events(const Selection& selection);

/// SQL that is true where any of the columns has one of the addresses.
std::string is_one_of(const std::vector<std::string_view>& columns, const SharedSet<Address>& addresses);

/// SQL that is true for the rows of `events` that the selection's filter and factory take.
std::string selected_events(const Selection& selection, BlockRange blocks);

}  // namespace ethidx::store
