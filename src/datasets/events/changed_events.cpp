#include "changed_events.hpp"

#include "ethidx/store/catalog/streams.hpp"

namespace ethidx::datasets {

void ChangedEvents::add(const pg::Row& row) {
  for (int column = 0; column < column_count; ++column)
    values_.at(column).push_back(row.optional_text(column));
}

std::map<StreamId, BlockRange> ChangedEvents::by_stream(pg::Connection& db, const Stream& writer) const {
  static const std::string sql = fmt::format(R"(
      SELECT coalesce(s.id, 0), min(e.block_number), max(e.block_number)
      FROM unnest($3::bigint[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[])
             AS e (block_number, contract_address, event_signature, topic_1, topic_2, topic_3)
      LEFT JOIN streams s ON s.chain_id = $1 AND {} AND (s.id = $2 OR s.wanted @> e.block_number OR EXISTS (
        SELECT FROM stream_coverage c WHERE c.stream_id = s.id AND c.task = 'events' AND c.blocks @> e.block_number) OR EXISTS (
        SELECT FROM suspect_ranges r WHERE r.stream_id = s.id AND r.task = 'events' AND r.blocks @> e.block_number))
      GROUP BY 1)",
                                             store::matches_stream("e", "s"));
  std::map<StreamId, BlockRange> spans;
  if (values_[0].empty()) return spans;
  for (const pg::Row& row : db.query(sql, writer.chain_id, writer.id, values_[0], values_[1], values_[2],
                                     values_[3], values_[4], values_[5]))
    spans[row.integer(0)] = {row.integer(1), row.integer(2)};
  return spans;
}

}  // namespace ethidx::datasets
