#include "ethidx/projection/worker.hpp"

#include <utility>

#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/projection/erc20.hpp"
#include "producer.hpp"
#include "program.hpp"
#include "shared_tokens.hpp"
#include "standing.hpp"
#include "undo.hpp"

namespace ethidx::projection {
namespace {

using pg::Connection;

constexpr auto between_looks = 100ms;
constexpr auto between_log_lines = 10s;
constexpr auto between_token_moves = 3s;
// The cause may be mended from outside: a table that its SQL reads, or a view in the way of a rebuild.
constexpr auto first_retry = 2s;
constexpr auto longest_retry = 1min;

/// The projection cannot go on. The message is for the log and for `status`.
class Stopped : public Error {
 public:
  using Error::Error;
};

/// Every step is one transaction, which first locks the projection's row and finds it as it was read.
class Worker {
 public:
  Worker(const pg::Database& database, std::string name, const std::stop_token& stop)
      : session_(database, stop), name_(std::move(name)), stop_(stop) {
    session_.pin();
  }

  /// False if there is nothing to do for now.
  bool step() {
    const auto found = session_.run([&](Connection& db) {
      if (prepared_in_ != db.serial()) prepare_standing(db, name_);
      prepared_in_ = db.serial();
      return read_standing(db);
    });
    if (!found) return false;
    if (found->epoch != standing_.epoch || (found->must_rewind && !standing_.must_rewind)) next_try_ = {};
    standing_ = *found;
    if (Clock::now() < next_try_) return false;
    try {
      return advance();
    } catch (const Stopped& stopped) {
      record_failure(stopped.what());
    } catch (const pg::DatabaseError& error) {
      record_failure(fmt::format("PostgreSQL refused a step: {}", error.what()));
    } catch (const UsageError& error) {
      record_failure(error.what());
    }
    return true;
  }

  /// For erc20: takes over tokens from a projection that has not come as far as this one had a while ago.
  void share_tokens(bool is_last) {
    if (!reader_ || reader_->definition().source != erc20_source) return;
    if (!is_last && Clock::now() < next_token_move_) return;
    const ChainId chain_id = reader_->definition().chain_id;
    const BlockNumber overdue = is_last ? max_block : std::exchange(applied_earlier_, standing_.applied);
    session_.transaction([&](Connection& db) {
      if (!has_tokens_to_move(db, chain_id, overdue)) return;
      lock_tables(db);
      show_each_token_once(db, chain_id, overdue);
    });
    next_token_move_ = Clock::now() + between_token_moves;
  }

  [[nodiscard]] Outcome outcome() const {
    return {standing_.state == "failed",
            standing_.state == "blocked",
            standing_.ready_at.has_value(),
            standing_.applied,
            standing_.goal.value_or(-1),
            standing_.reason,
            events_,
            unit_of(reader_ ? reader_->definition().chain_id : 0)};
  }

 private:
  bool advance() {
    if (loaded_epoch_ != standing_.epoch && !load()) return false;
    if (standing_.must_rewind) {
      rewind();
    } else if (standing_.is_ready()) {
      finish_rebuild();
    } else if (standing_.applied < standing_.reach) {
      apply_next_batch();
    } else {
      if (standing_.state == "blocked" && is_news(standing_.reason))
        log::warning("the projection {} cannot go on: {}", name_, standing_.reason);
      return false;
    }
    return true;
  }

  /// The stored definition is the one that counts, since another process may have changed it.
  bool load() {
    const auto definition = session_.run([&](Connection& db) { return stored_definition(db, name_); });
    if (!definition) return false;
    if (!reader_ || reader_->definition() != *definition) {
      auto reader = session_.run([&](Connection& db) { return make_reader(db, *definition); });
      producer_.reset();
      reader_ = std::move(reader);
      producer_.emplace(session_.database(), *reader_, stop_);
      installed_in_ = 0;
    }
    loaded_epoch_ = standing_.epoch;
    return true;
  }

  Tables tables(Connection& db) const { return {db, session_.database().schema, name_}; }

  void rewind() {
    session_.transaction([&](Connection& db) {
      if (!lock_projection(db, name_, standing_)) return;
      const pg::Result taken = db.query(R"(
          WITH taken AS (DELETE FROM projection_rewinds WHERE projection = $1 RETURNING *)
          SELECT min(from_block), min(from_block) FILTER (WHERE for_good) - 1,
                 (SELECT min(block) FROM projections, unnest(first_blocks) AS block WHERE name = $1)
          FROM taken HAVING count(*) > 0)",
                                        name_);
      if (taken.empty()) return;
      const BlockNumber from = std::max(taken.front().integer(0), taken.front().integer(2));
      if (from <= standing_.undo_floor) {
        tables(db).make_aside(reader_->definition().files);
        restart_aside(db, name_);
        log::info("the projection {} is rebuilt, since final blocks have changed from {} on", name_, from);
      } else if (from <= standing_.applied) {
        const BlockNumber next =
            undo_from(db, name_, tables(db).in_use(standing_.ready_at.has_value()), from);
        move_cursor(db, name_, next - 1, -1, {next, standing_.applied});
      }
      db.query(R"(UPDATE projections SET epoch = DEFAULT, error = NULL,
                    ready_at = CASE WHEN $2 < ready_at THEN $2 ELSE ready_at END WHERE name = $1)",
               name_, taken.front().optional_integer(1));
    });
  }

  void finish_rebuild() {
    const bool published = session_.transaction([&](Connection& db) {
      lock_tables(db);
      if (!lock_projection(db, name_, standing_)) return false;
      publish(db, session_.database().schema, reader_->definition());
      return true;
    });
    if (published) log::info("the projection {} is rebuilt, and readers see the new state", name_);
  }

  void apply_next_batch() {
    const Batch batch =
        producer_->take(standing_.epoch, {standing_.applied + 1, standing_.reach}, standing_.finalized);
    if (!apply(batch, batch.calls, batch.blocks.to)) return;
    failures_ = 0;
    if (standing_.applied < standing_.reach && Clock::now() >= next_line_) {
      next_line_ = Clock::now() + between_log_lines;
      log::info("the projection {} is at {} {} of {}, after {}", name_,
                unit_of(reader_->definition().chain_id), standing_.applied, standing_.reach,
                counted(events_, "event"));
    }
    if (!std::exchange(said_, "").empty()) log::info("the projection {} goes on", name_);
    if (batch.malformed.count > 0) {
      log::warning("the projection {} leaves out {} whose data does not fit the event, first {}", name_,
                   counted(batch.malformed.count, "log"), batch.malformed.first);
    }
    if (batch.other_events.count > 0 && !std::exchange(has_met_other_events_, true)) {
      log::info("the projection {} leaves out logs that index other parameters, such as {}", name_,
                batch.other_events.first);
    }
  }

  /// Commits the calls, and the cursor at `last`. If they are rejected, it commits the blocks before the one
  /// to blame, and throws Stopped. False if another process came first.
  bool apply(const Batch& batch, std::span<const Call> calls, BlockNumber last) {
    std::optional<std::string> error;
    const bool is_ours = in_turn([&](Connection& db) { error = write(db, batch, calls, last); });
    if (!is_ours) return false;
    if (!error) {
      standing_.applied = last;
      // Several handlers may take one event.
      for (size_t i = 0; i < calls.size(); ++i)
        events_ += i == 0 || calls[i].event.view(0).data() != calls[i - 1].event.view(0).data() ? 1 : 0;
      return true;
    }
    const BlockNumber first = calls.front().block;
    const BlockNumber middle = first + (calls.back().block - first + 1) / 2;
    if (middle - 1 <= standing_.applied) throw blame(batch, calls, *error);
    const auto split = std::ranges::lower_bound(calls, middle, {}, &Call::block);
    return apply(batch, {calls.begin(), split}, middle - 1) && apply(batch, {split, calls.end()}, last);
  }

  template <class Work>
  bool in_turn(const Work& work) {
    return session_.run([&](Connection& db) {
      if (installed_in_ != db.serial()) {
        db.script("BEGIN");
        install_handlers(db, *reader_);
        db.script("COMMIT");
        installed_in_ = db.serial();
      }
      db.script("BEGIN");
      const bool is_ours = lock_projection(db, name_, standing_);
      if (is_ours) work(db);
      db.script("COMMIT");
      return is_ours;
    });
  }

  std::optional<std::string> write(Connection& db, const Batch& batch, std::span<const Call> calls,
                                   BlockNumber last) {
    const BlockRange step =
        calls.empty() ? BlockRange{} : BlockRange{calls.front().block, calls.back().block};
    const bool may_be_undone = !step.empty() && step.to > standing_.finalized;
    db.script("SAVEPOINT step");
    if (may_be_undone) record_undo(db, name_, step);
    if (auto error = try_calls(db, *reader_, tables(db), batch, calls)) {
      db.script("ROLLBACK TO step");
      return error;
    }
    const BlockNumber forgotten = forget_undo(db, name_, standing_.finalized);
    move_cursor(db, name_, last, std::max(forgotten, may_be_undone ? -1 : step.to),
                {standing_.applied + 1, last});
    return std::nullopt;
  }

  /// Finds the call that makes the rejection of one block's calls begin.
  Stopped blame(const Batch& batch, std::span<const Call> calls, std::string error) {
    size_t accepted = 0;
    while (accepted + 1 < calls.size()) {
      const std::span<const Call> half = calls.first((accepted + calls.size()) / 2);
      std::optional<std::string> refusal;
      in_turn([&](Connection& db) {
        db.script("SAVEPOINT step");
        refusal = try_calls(db, *reader_, tables(db), batch, half);
        db.script("ROLLBACK TO step");
      });
      if (refusal) {
        calls = half;
        error = *refusal;
      } else {
        accepted = half.size();
      }
    }
    return Stopped("{} rejects {}: {}", reader_->handlers()[calls.back().handler].file,
                   reader_->describe(calls.back().event), error);
  }

  void record_failure(const std::string& reason) {
    const bool is_current = session_.transaction([&](Connection& db) {
      return lock_projection(db, name_, standing_) &&
             db.query("UPDATE projections SET error = $2 WHERE name = $1", name_, reason).affected() > 0;
    });
    if (!is_current) return;
    if (is_news(reason)) log::error("the projection {} has stopped: {}", name_, reason);
    next_try_ = Clock::now() + backoff(first_retry, failures_++, longest_retry);
  }

  bool is_news(const std::string& trouble) { return std::exchange(said_, trouble) != trouble; }

  pg::Session session_;
  std::string name_;
  std::stop_token stop_;
  Standing standing_;
  int64_t prepared_in_ = 0;  ///< The generation of the connection that can read it.

  int64_t loaded_epoch_ = 0;
  std::unique_ptr<EventReader> reader_;
  std::optional<Producer> producer_;
  int64_t installed_in_ = 0;  ///< The generation of the connection that has the handlers.

  int64_t events_ = 0;
  int failures_ = 0;
  Instant next_try_;
  Instant next_line_ = Clock::now() + between_log_lines;
  Instant next_token_move_;
  BlockNumber applied_earlier_ = -1;
  std::string said_;
  bool has_met_other_events_ = false;
};

}  // namespace

Outcome keep_up(const pg::Database& database, const std::string& name, const std::atomic<bool>& last_round,
                const std::stop_token& stop) {
  Worker worker(database, name, stop);
  while (!stop.stop_requested()) {
    const bool is_last = last_round;
    const bool has_worked = worker.step();
    worker.share_tokens(is_last && !has_worked);
    if (has_worked) continue;
    if (is_last) return worker.outcome();
    sleep_for(between_looks, stop);
  }
  throw Cancelled();
}

}  // namespace ethidx::projection
