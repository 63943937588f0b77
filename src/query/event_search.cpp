#include "ethidx/query/event_search.hpp"

#include "ethidx/base/time.hpp"

namespace ethidx::query {
namespace {

constexpr auto search_time = 500ms;
constexpr int64_t most_rows_in_a_step = 20'000;

struct Leaf {
  std::string name;
  BlockRange blocks;
  std::vector<std::string> indexed_columns;  ///< The first of each B-tree.
};

std::vector<Leaf> leaves_of(pg::Connection& db, const EventSearch& search, BlockRange blocks) {
  std::vector<Leaf> leaves;
  for (const pg::Row& row : db.query(R"(
      SELECT relname, first, first + partition_blocks - 1,
             (SELECT string_agg(attname, E'\n') FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
              WHERE indrelid = inhrelid AND indisvalid AND indpred IS NULL)
      FROM chains, pg_inherits JOIN pg_class ON oid = inhrelid, LATERAL (SELECT split_part(relname, '_', 3) AS part) AS p,
           LATERAL (SELECT CASE WHEN part ~ '^\d+$' THEN part::bigint END AS first) AS f
      WHERE chain_id = $1 AND inhparent = to_regclass('events_' || $1) AND first <= $3 AND first + partition_blocks > $2
      ORDER BY first)",
                                     search.chain_id, blocks.from, blocks.to)) {
    leaves.push_back({pg::quote_identifier(row.view(0)), {row.integer(1), row.integer(2)}, row.lines(3)});
  }
  if (search.descending) std::ranges::reverse(leaves);
  return leaves;
}

/// The index to read a leaf by, and the values of its first column.
struct Path {
  std::string column;
  std::vector<std::string> values;
  bool lacks_index = false;
};

Path path_through(const Leaf& leaf, const EventSearch& search) {
  std::vector<Path> paths;
  if (search.transaction) paths.push_back({"transaction_hash", {to_hex(*search.transaction)}});
  if (search.contract) paths.push_back({"contract_address", {to_hex(*search.contract)}});
  if (search.topics) paths.push_back({"event_signature", *search.topics});
  for (const Path& path : paths) {
    if (std::ranges::find(leaf.indexed_columns, path.column) != leaf.indexed_columns.end()) return path;
  }
  return {"chain_id", {std::to_string(search.chain_id)}, !paths.empty()};
}

// With an equality on the first column, the planner may walk the primary key for its order and read the whole
// leaf to find a rare contract. As a range of rows, only the index that was chosen gives the order.
std::string step_sql(const Leaf& leaf, const Path& path, bool descending) {
  const bool by_key = path.column == "chain_id";
  const std::string bounds =
      by_key || path.column == "transaction_hash"
          ? fmt::format("{} = value AND block_number BETWEEN $2 AND $3", path.column)
          : fmt::format(
                "({0}, block_number) >= (value, $2::bigint) AND ({0}, block_number) <= (value, $3::bigint)",
                path.column);
  const std::string order =
      fmt::format("block_number {0}, transaction_index {0}, log_index {0}", descending ? "DESC" : "ASC");
  return fmt::format(R"(
      WITH step AS MATERIALIZED (
        SELECT rows.* FROM unnest($1::{type}[]) AS value, LATERAL (
          SELECT block_number, transaction_index, log_index,
                 ($7::text IS NULL OR contract_address = $7) AND ($8::text[] IS NULL OR event_signature = ANY ($8))
                   AND ($9::text IS NULL OR transaction_hash = $9) AS matches
          FROM {leaf} WHERE {bounds} AND (block_number + 0, transaction_index, log_index) {beyond} ($4, $5, $6)
          ORDER BY {column} {direction}, {order} LIMIT $10) AS rows
        ORDER BY {order} LIMIT $10)
      (SELECT block_number, transaction_index, log_index, true FROM step WHERE matches ORDER BY {order} LIMIT $11)
      UNION ALL (SELECT block_number, transaction_index, log_index, false FROM step OFFSET $10 - 1))",
                     fmt::arg("type", by_key ? "bigint" : "text"), fmt::arg("leaf", leaf.name),
                     fmt::arg("bounds", bounds), fmt::arg("beyond", descending ? "<" : ">"),
                     fmt::arg("column", path.column), fmt::arg("direction", descending ? "DESC" : "ASC"),
                     fmt::arg("order", order));
}

class Searcher {
 public:
  Searcher(pg::Connection& db, const EventSearch& search)
      : db_(db),
        search_(search),
        place_(search.after.value_or(before(search.blocks))),
        step_rows_(search.limit + 1) {}

  FoundEvents run() && {
    db_.script(
        "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off");
    const Instant deadline = Clock::now() + search_time;
    bool has_begun = false;
    for (const Leaf& leaf : leaves_of(db_, search_, remaining())) {
      const Path path = path_through(leaf, search_);
      const std::string sql = step_sql(leaf, path, search_.descending);
      found_.keys.emplace_back(leaf.name, std::vector<EventKey>{});
      for (bool has_more = true; has_more; has_begun = true) {
        if (has_begun && Clock::now() > deadline) return stop_early(path);
        has_more = step(sql, path);
        if (found_.next) return std::move(found_);
      }
      place_ = past(leaf.blocks);
    }
    return std::move(found_);
  }

 private:
  [[nodiscard]] EventKey before(BlockRange blocks) const {
    return search_.descending ? EventKey{blocks.to + 1, 0, 0} : EventKey{blocks.from, -1, -1};
  }

  [[nodiscard]] EventKey past(BlockRange blocks) const {
    return search_.descending ? EventKey{blocks.from, 0, 0} : EventKey{blocks.to + 1, -1, -1};
  }

  [[nodiscard]] BlockRange remaining() const {
    return search_.blocks.within(search_.descending ? BlockRange{0, place_[0]}
                                                    : BlockRange{place_[0], max_block});
  }

  /// Returns whether the leaf has more rows. One match beyond the page shows that there is a next page.
  bool step(const std::string& sql, const Path& path) {
    const pg::Result rows = db_.query(sql, path.values, remaining().from, remaining().to, place_[0],
                                      place_[1], place_[2], search_.contract, search_.topics,
                                      search_.transaction, step_rows_, search_.limit + 1 - count_);
    step_rows_ = std::min(4 * step_rows_, most_rows_in_a_step);
    for (const pg::Row& row : rows) {
      const bool is_match = row.boolean(3);
      if (is_match && count_ == search_.limit) {
        found_.next = place_;
        return false;
      }
      place_ = {row.integer(0), row.integer(1), row.integer(2)};
      if (!is_match) return true;
      found_.keys.back().second.push_back(place_);
      ++count_;
    }
    return false;
  }

  FoundEvents stop_early(const Path& path) {
    found_.next = place_;
    found_.note = fmt::format(
        "The search ran out of time at block {}{}. Go on from there, or narrow the blocks.", place_[0],
        path.lacks_index ? ", in blocks whose indexes are built when their backfill ends" : "");
    return std::move(found_);
  }

  pg::Connection& db_;
  const EventSearch& search_;
  EventKey place_;  ///< Every row up to this one has been looked at.
  int64_t step_rows_;
  int64_t count_ = 0;
  FoundEvents found_;
};

}  // namespace

FoundEvents search_events(pg::Connection& db, const EventSearch& search) {
  return Searcher(db, search).run();
}

}  // namespace ethidx::query
