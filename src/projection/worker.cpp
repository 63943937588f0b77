#include "ethidx/projection/worker.hpp"

#include <utility>

#include "batch_writer.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/consumer/consumer.hpp"
#include "ethidx/projection/tokens.hpp"
#include "progress.hpp"
#include "readers/batch_reader.hpp"
#include "table_locks.hpp"
#include "tokens/shared_tokens.hpp"
#include "undo.hpp"

namespace ethidx::projection {
namespace {

using consumer::Cursor;
using pg::Connection;

constexpr auto between_log_lines = 10s;
constexpr auto between_token_moves = 3s;
constexpr auto between_status_checks = 2s;

/// A projection as a consumer of committed ranges.
class Worker final : public consumer::Consumer {
 public:
  Worker(pg::Session& session, const std::string& name, StateReader* state)
      : session_(session), name_(name), state_(state), changer_(session, name) {}

  // Blocks that were given up change no cursor, but the log should say that they are in the way.
  [[nodiscard]] std::vector<std::string> watched_tables() const override {
    return {"projections", "dead_tasks"};
  }

  bool prepare(const Cursor& cursor) override {
    applied_ = cursor.applied;
    is_status_stale_ = true;
    // A move is judged by how far this projection had come at the check before, so it takes two to settle.
    token_checks_owed_ = 2;
    if (loaded_epoch_ != cursor.epoch && !load(cursor.epoch)) return false;
    // A rebuild is done when it has come as far as the old state, or as far as there are blocks.
    if (cursor.rewind_from || !ready_at_ ||
        cursor.applied < std::min(*ready_at_, cursor.goal.value_or(max_block)))
      return true;
    finish_rebuild(cursor);
    return false;
  }

  void apply(Cursor& cursor, BlockRange blocks) override {
    const std::optional<Batch> batch = batches_->take(cursor.epoch, blocks, cursor.finalized, [&] {
      const auto now = session_.run([&](Connection& db) { return consumer::read_cursor(db, cursor.key); });
      return !now || now->rewind_from || now->epoch != cursor.epoch;
    });
    if (!batch || !writer_->write(cursor, *batch, events_)) return batches_->discard();
    if (cursor.applied < cursor.reach && Clock::now() >= next_line_) {
      next_line_ = Clock::now() + between_log_lines;
      log::info("the projection {} is at {} {} of {}, after {}", name_, unit_of(cursor.chain_id),
                cursor.applied, cursor.reach, counted(events_, "event"));
    }
    if (!std::exchange(logged_obstacle_, "").empty()) log::info("the projection {} goes on", name_);
    log_skipped_logs(*batch);
  }

  void rewind(const Cursor& cursor, BlockNumber from) override {
    const bool needs_rebuild = session_.transaction([&](Connection& db) {
      if (!consumer::lock_cursor(db, cursor)) return false;
      if (from <= db.query("SELECT undo_floor FROM projections WHERE name = $1", name_).front().integer(0))
        return true;
      if (from <= cursor.applied) {
        const BlockNumber next = undo_from(db, name_, tables(db).in_use(ready_at_.has_value()), from);
        record_progress(db, name_, next - 1, -1, {next, cursor.applied});
      }
      note_rewound(db, cursor);
      return false;
    });
    if (!needs_rebuild) return;
    changer_.try_change([&](Connection& db) {
      if (!consumer::lock_cursor(db, cursor)) return;
      tables(db).make_staging(reader_->definition().files);
      db.query("UPDATE projections SET ready_at = coalesce(ready_at, applied) WHERE name = $1", name_);
      note_rewound(db, cursor);
      restart_in_staging(db, name_);
      log::info("the projection {} is rebuilt, since final blocks have changed from {} on", name_, from);
    });
  }

  void tick() override {
    if (writer_) writer_->release_connection_if_due();
    if (token_checks_owed_ > 0 && Clock::now() >= next_token_move_) {
      --token_checks_owed_;
      share_tokens(std::exchange(applied_earlier_, applied_));
      next_token_move_ = Clock::now() + between_token_moves;
    }
    if (is_status_stale_ && Clock::now() >= next_status_check_) {
      is_status_stale_ = false;
      read_status();
      next_status_check_ = Clock::now() + between_status_checks;
    }
  }

  Outcome finish() {
    share_tokens(max_block);
    return read_status();
  }

 private:
  /// The stored definition is the one that counts, since another process may have changed it. Returns false
  /// if that epoch is over already.
  bool load(int64_t epoch) {
    const auto definition = session_.run([&](Connection& db) { return stored_definition(db, name_); });
    const pg::Result found = session_.run([&](Connection& db) {
      return db.query("SELECT ready_at FROM projections WHERE name = $1 AND epoch = $2", name_, epoch);
    });
    if (!definition || found.empty()) return false;
    if (!reader_ || reader_->definition() != *definition) {
      auto reader = session_.run([&](Connection& db) { return make_reader(db, *definition); });
      changer_.end_wait();
      batches_.reset();
      writer_.reset();
      reader_ = std::move(reader);
      batches_ = std::make_unique<BatchReader>(session_.database(), *reader_, state_, session_.stop_token());
      writer_ = std::make_unique<BatchWriter>(session_, *reader_);
    }
    ready_at_ = found.front().optional_integer(0);
    if (!ready_at_) changer_.end_wait();
    loaded_epoch_ = epoch;
    return true;
  }

  Tables tables(Connection& db) const { return {db, session_.database().schema, name_}; }

  /// A rebuild does not wait for blocks that the user has dropped.
  void note_rewound(Connection& db, const Cursor& cursor) const {
    if (const auto dropped = consumer::finish_rewind(db, cursor))
      db.query("UPDATE projections SET ready_at = $2 WHERE name = $1 AND ready_at > $2", name_, *dropped - 1);
  }

  void finish_rebuild(const Cursor& cursor) {
    bool is_current = false;
    const bool has_committed = changer_.try_change([&](Connection& db) {
      is_current = consumer::lock_cursor(db, cursor);
      if (is_current) publish(db, session_.database().schema, reader_->definition());
    });
    if (has_committed && is_current)
      log::info("the projection {} is rebuilt, and readers see the new state", name_);
  }

  /// For holdings of tokens: takes over the tokens of a projection that has not yet applied the block
  /// `overdue`.
  void share_tokens(BlockNumber overdue) {
    const TokenStandard* const standard = reader_ ? token_standard(reader_->definition().source) : nullptr;
    if (standard == nullptr) return;
    const ChainId chain_id = reader_->definition().chain_id;
    session_.transaction([&](Connection& db) {
      if (!has_tokens_to_move(db, *standard, chain_id, overdue)) return;
      lock_tables(db);
      show_each_token_once(db, *standard, chain_id, overdue);
    });
  }

  /// It also logs why the projection is blocked, once for each reason.
  Outcome read_status() {
    const pg::Result found = session_.run([&](Connection& db) {
      return db.query(R"(SELECT state, rebuilding, applied_block, coalesce(goal_block, -1), reason, chain_id
                         FROM projection_status WHERE name = $1)",
                      name_);
    });
    if (found.empty())
      return {.applied = applied_,
              .events = events_,
              .unit = unit_of(reader_ ? reader_->definition().chain_id : 0)};
    const pg::Row& row = found.front();
    Outcome outcome{row.view(0) == "failed",
                    row.view(0) == "blocked",
                    row.boolean(1),
                    row.integer(2),
                    row.integer(3),
                    row.text(4),
                    events_,
                    unit_of(row.integer(5))};
    if (outcome.blocked && std::exchange(logged_obstacle_, outcome.reason) != outcome.reason)
      log::warning("the projection {} cannot go on: {}", name_, outcome.reason);
    return outcome;
  }

  void log_skipped_logs(const Batch& batch) {
    if (batch.malformed.count > 0) {
      log::warning("the projection {} leaves out {} whose data does not fit the event, first {}", name_,
                   counted(batch.malformed.count, "log"), batch.malformed.first);
    }
    if (batch.other_events.count > 0 && !std::exchange(has_met_other_events_, true)) {
      log::info("the projection {} leaves out logs that index other parameters, such as {}", name_,
                batch.other_events.first);
    }
  }

  pg::Session& session_;
  std::string name_;
  StateReader* state_;
  TableChanger changer_;

  int64_t loaded_epoch_ = 0;
  std::optional<BlockNumber> ready_at_;  ///< In a rebuild, how far the state that readers see had come.
  std::unique_ptr<EventReader> reader_;
  std::unique_ptr<BatchReader> batches_;
  std::unique_ptr<BatchWriter> writer_;

  BlockNumber applied_ = -1;
  BlockNumber applied_earlier_ = -1;
  int token_checks_owed_ = 0;
  Instant next_token_move_;

  int64_t events_ = 0;
  Instant next_line_ = Clock::now() + between_log_lines;
  bool is_status_stale_ = false;
  Instant next_status_check_ = Clock::now() + between_status_checks;
  std::string logged_obstacle_;
  bool has_met_other_events_ = false;
};

}  // namespace

Outcome keep_up(const pg::Database& database, const std::string& name, StateReader* state,
                const std::atomic<bool>& last_round, const std::stop_token& stop) {
  pg::Session session(database, stop);
  Worker worker(session, name, state);
  consumer::consume(session, key_of(name), worker, last_round);
  return worker.finish();
}

}  // namespace ethidx::projection
