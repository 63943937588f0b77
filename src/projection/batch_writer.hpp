#pragma once

#include "ethidx/consumer/cursor.hpp"
#include "handler_session.hpp"
#include "tables.hpp"

namespace ethidx::projection {

/// Commits a projection's batches, each together with its cursor.
class BatchWriter {
 public:
  /// The session and the reader must outlive this.
  BatchWriter(pg::Session& session, const EventReader& reader)
      : session_(session), reader_(reader), handlers_(session.database(), reader, session.stop_token()) {}

  /// Advances the cursor, and adds to `events` those that it has committed. Returns false if another process
  /// has moved the cursor first. If the SQL rejects an event, it commits the blocks before that event's, and
  /// throws an Error that names it.
  bool write(consumer::Cursor& cursor, const Batch& batch, int64_t& events);

  void release_connection_if_due() { handlers_.release_if_due(); }

 private:
  bool write_part(consumer::Cursor& cursor, const Batch& batch, std::span<const Call> calls, BlockNumber last,
                  int64_t& events);
  /// Returns the error if the SQL rejects the calls, and then it has changed nothing.
  std::optional<std::string> make_calls(pg::Connection& db, const consumer::Cursor& cursor,
                                        const Batch& batch, std::span<const Call> calls,
                                        BlockNumber last) const;
  /// Bisects the rejected calls of one block, to name the first that fails.
  Error find_rejected(const consumer::Cursor& cursor, const Batch& batch, std::span<const Call> calls,
                      std::string error);
  [[nodiscard]] Tables tables(pg::Connection& db) const;

  pg::Session& session_;
  const EventReader& reader_;
  HandlerSession handlers_;
};

}  // namespace ethidx::projection
