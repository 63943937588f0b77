#pragma once

#include "ethidx/query/data/relations.hpp"
#include "receiver.hpp"

namespace ethidx::outputs {

/// A webhook's messages, and the record of the rows that they were about. A message is stored with the
/// cursor, before it is sent. So its id and body are the same in each attempt, and whatever a receiver may
/// have got can be retracted.
class Outbox {
 public:
  Outbox(pg::Connection& db, const Webhook& webhook) : db_(db), webhook_(webhook) {}

  /// For the rows of the view that have not been sent, in chain order.
  void add_rows(const query::Relation& view, BlockRange blocks);
  /// For the rows that were sent and are no longer stored, newest first.
  void add_retractions(BlockRange blocks);

  [[nodiscard]] std::vector<Message> first_messages() const;
  void note_accepted(const Message& message);
  void note_refused();

 private:
  pg::Connection& db_;
  const Webhook& webhook_;
};

}  // namespace ethidx::outputs
