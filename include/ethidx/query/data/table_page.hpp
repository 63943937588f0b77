#pragma once

#include "ethidx/query/data/relations.hpp"

namespace ethidx::query {

/// A reply stops growing at this size.
constexpr size_t most_reply_bytes = 8 << 20;

/// In PostgREST's words.
struct PageRequest {
  std::vector<std::pair<std::string, std::string>> filters;
  std::string select;
  std::string order;
  std::optional<std::string> cursor;
  int64_t limit = 0;
};

struct TablePage {
  std::string rows;  ///< A JSON array.
  std::optional<std::string> next;
};

/// Throws UsageError for a request that does not fit the relation.
TablePage read_page(pg::Connection& db, const Relation& relation, const PageRequest& request);

}  // namespace ethidx::query
