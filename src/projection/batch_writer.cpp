#include "batch_writer.hpp"

#include "handlers.hpp"
#include "progress.hpp"
#include "readers/batch_reader.hpp"
#include "undo.hpp"

namespace ethidx::projection {

bool BatchWriter::write(consumer::Cursor& cursor, const Batch& batch, int64_t& events) {
  std::span<const Call> rest = batch.calls;
  // A batch with calls to contracts is longer than suits one transaction.
  while (reader_.asks_the_chain() && std::ssize(rest) > most_events_one_by_one) {
    const BlockNumber last = rest[most_events_one_by_one - 1].block;
    if (last == rest.back().block) break;
    const std::span part(rest.begin(), std::ranges::upper_bound(rest, last, {}, &Call::block));
    if (!write_part(cursor, batch, part, last, events)) return false;
    rest = rest.subspan(part.size());
  }
  return write_part(cursor, batch, rest, batch.blocks.to, events);
}

bool BatchWriter::write_part(consumer::Cursor& cursor, const Batch& batch, std::span<const Call> calls,
                             BlockNumber last, int64_t& events) {
  bool is_current = false;
  std::optional<std::string> error;
  const auto work = [&](pg::Connection& db) {
    is_current = consumer::lock_cursor(db, cursor);
    if (is_current) error = make_calls(db, cursor, batch, calls, last);
  };
  if (calls.empty()) {
    session_.transaction(work);
  } else {
    handlers_.transaction(work);
  }
  if (!is_current) return false;
  if (!error) {
    cursor.applied = last;
    // Several handlers may take one event.
    for (const char* counted = nullptr; const Call& call : calls) {
      if (call.event && std::exchange(counted, call.event->view(0).data()) != call.event->view(0).data())
        ++events;
    }
    return true;
  }
  const BlockNumber first = calls.front().block;
  const BlockNumber middle = first + (calls.back().block - first + 1) / 2;
  if (middle - 1 <= cursor.applied) throw find_rejected(cursor, batch, calls, *error);
  const auto split = std::ranges::lower_bound(calls, middle, {}, &Call::block);
  return write_part(cursor, batch, {calls.begin(), split}, middle - 1, events) &&
         write_part(cursor, batch, {split, calls.end()}, last, events);
}

std::optional<std::string> BatchWriter::make_calls(pg::Connection& db, const consumer::Cursor& cursor,
                                                   const Batch& batch, std::span<const Call> calls,
                                                   BlockNumber last) const {
  const std::string& name = cursor.key.name;
  const BlockRange step = calls.empty() ? BlockRange{} : BlockRange{calls.front().block, calls.back().block};
  const bool may_be_undone = !step.empty() && step.to > cursor.finalized;
  db.script("SAVEPOINT step");
  if (may_be_undone) record_undo(db, name, step);
  if (auto error = try_calls(db, reader_, tables(db), batch, calls)) {
    db.script("ROLLBACK TO step");
    return error;
  }
  const BlockNumber forgotten = forget_undo(db, name, cursor.finalized);
  record_progress(db, name, last, std::max(forgotten, may_be_undone ? -1 : step.to),
                  {cursor.applied + 1, last}, batch.closes_periods && last == batch.blocks.to);
  return std::nullopt;
}

Error BatchWriter::find_rejected(const consumer::Cursor& cursor, const Batch& batch,
                                 std::span<const Call> calls, std::string error) {
  size_t accepted = 0;
  while (accepted + 1 < calls.size()) {
    const std::span<const Call> half = calls.first((accepted + calls.size()) / 2);
    std::optional<std::string> refusal;
    handlers_.transaction([&](pg::Connection& db) {
      if (!consumer::lock_cursor(db, cursor)) return;
      db.script("SAVEPOINT step");
      refusal = try_calls(db, reader_, tables(db), batch, half);
      db.script("ROLLBACK TO step");
    });
    if (refusal) {
      calls = half;
      error = *refusal;
    } else {
      accepted = half.size();
    }
  }
  const Call& rejected = calls.back();
  return Error("{} rejects {}: {}", reader_.handlers()[rejected.handler].file,
               rejected.event ? reader_.describe(*rejected.event)
                              : fmt::format("the period that ends with block {}", rejected.after_block),
               error);
}

Tables BatchWriter::tables(pg::Connection& db) const {
  return {db, session_.database().schema, reader_.definition().name};
}

}  // namespace ethidx::projection
