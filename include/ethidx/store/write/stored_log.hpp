#pragma once

#include "ethidx/model/log.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

/// The columns of `events` that `body_in` reads.
constexpr std::string_view body_columns =
    "contract_address, '0x' || encode(data, 'hex'), event_signature, topic_1, topic_2, topic_3";

/// `first` is where those columns begin.
inline LogBody body_in(const pg::Row& row, int first) {
  LogBody log{.address = row.hex<Address>(first), .data = parse_hex(row.view(first + 1)).value()};
  for (; log.topic_count < max_topics && !row.is_null(first + 2 + log.topic_count); ++log.topic_count)
    log.topic_slots.at(log.topic_count) = row.hex<Hash32>(first + 2 + log.topic_count);
  return log;
}

}  // namespace ethidx::store
