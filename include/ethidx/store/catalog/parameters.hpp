#pragma once

#include <map>

#include "ethidx/model/chain.hpp"
#include "ethidx/model/parameter_index.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

// SQL over a row of `events`. Views and indexes must spell these alike, or the planner would not pair them.

/// The parameter at `position`, counted from 1, as text.
std::string parameter_text(size_t position);
/// The same in its type. It may fail on a row of another event.
std::string parameter_value(size_t position, ValueKind kind);
/// True for the rows that may be of the event.
std::string may_be_event(const Hash32& topic, std::string_view name, bool anonymous);
/// What an index holds. It fails on no row, since that would fail the row's write.
std::string indexed_value(const ParameterIndex& index);

/// SQL that divides the rows by the length of a text parameter. Each kind has an index of its own.
struct TextLengths {
  std::string is_short;
  std::string is_long;
};
TextLengths text_lengths(const ParameterIndex& index);

void request_index(pg::Connection& db, ChainId chain_id, const ParameterIndex& index);
/// By id, for one chain or for all.
std::map<int64_t, ParameterIndex> requested_indexes(pg::Connection& db, std::optional<ChainId> chain_id);

}  // namespace ethidx::store
