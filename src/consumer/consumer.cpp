#include "ethidx/consumer/consumer.hpp"

#include <utility>

#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/model/chain_state.hpp"
#include "ethidx/pg/table_watch.hpp"

namespace ethidx::consumer {
namespace {

constexpr auto between_ticks = 100ms;
// The cause of a failure may be mended from outside, with no notification.
constexpr auto first_retry = 2s;
constexpr auto longest_retry = 1min;

class Loop {
 public:
  Loop(pg::Session& session, Key key, Consumer& consumer)
      : session_(session), key_(std::move(key)), consumer_(consumer), watch_(watch_of(std::nullopt)) {}

  void run(const std::atomic<bool>& last_round) {
    const std::stop_token& stop = session_.stop_token();
    const Heartbeat heartbeat(fmt::format("the {} {}", key_.kind, key_.name), Heartbeat::Kind::background);
    for (bool is_busy = false; !stop.stop_requested(); Heartbeat::beat()) {
      // The last round does not rely on notifications, since one may still be on its way.
      const bool is_last = last_round;
      const bool has_news = watch_.take_change();
      if (has_news || is_busy || is_last || is_retry_due() || Clock::now() >= next_look_) is_busy = step();
      consumer_.tick();
      if (is_busy) continue;
      if (is_last) return;
      watch_.wait(between_ticks, stop);
    }
    throw Cancelled();
  }

 private:
  /// Changes, lost coverage and reorgs all reach a consumer as rows of `consumer_rewinds`.
  [[nodiscard]] pg::TableWatch watch_of(std::optional<ChainId> chain_id) const {
    std::vector<std::string> tables = consumer_.watched_tables();
    tables.insert(tables.end(), {"range_consumers", "consumer_rewinds", "coverage", "factories", "streams"});
    return {session_.database(), std::move(tables), chain_id};
  }

  [[nodiscard]] bool is_retry_due() const { return retry_at_ && Clock::now() >= *retry_at_; }

  /// Returns false if there is nothing to do until something changes.
  bool step() {
    next_look_ = Instant::max();
    auto found = session_.run([&](pg::Connection& db) { return read_cursor(db, key_); });
    const bool is_fresh_start =
        !found || found->epoch != cursor_.epoch || found->rewind_from != cursor_.rewind_from;
    if (is_fresh_start || is_retry_due()) retry_at_.reset();
    if (!found) return false;
    if (found->chain_id != cursor_.chain_id) watch_ = watch_of(found->chain_id);
    cursor_ = *std::move(found);
    if (retry_at_) return false;
    try {
      return advance();
    } catch (const pg::DatabaseError& error) {
      record_failure(fmt::format("PostgreSQL refused a step: {}", error.what()));
    } catch (const Unanswered& error) {
      record_failure(error.what(), true);
    } catch (const Error& error) {
      record_failure(error.what());
    }
    return true;
  }

  bool advance() {
    if (!consumer_.prepare(cursor_)) return true;
    if (cursor_.rewind_from) {
      consumer_.rewind(cursor_, *cursor_.rewind_from);
      return true;
    }
    const BlockRange blocks{cursor_.applied + 1, consumer_.reach(cursor_)};
    if (blocks.to < cursor_.reach) next_look_ = Clock::now() + 1s;
    if (!blocks.empty()) consumer_.apply(cursor_, blocks);
    if (blocks.empty() || cursor_.applied >= blocks.from) {
      failures_ = 0;
      if (!std::exchange(logged_failure_, "").empty()) log::info("the {} {} goes on", key_.kind, key_.name);
    }
    return !blocks.empty();
  }

  void record_failure(const std::string& reason, bool is_blocked = false) {
    const bool is_current = session_.transaction([&](pg::Connection& db) {
      if (!lock_cursor(db, cursor_)) return false;
      db.query("UPDATE range_consumers SET error = $3, is_blocked = $4 WHERE kind = $1 AND name = $2",
               key_.kind, key_.name, reason, is_blocked);
      return true;
    });
    if (!is_current) return;
    if (!is_blocked && std::exchange(logged_failure_, reason) != reason)
      log::error("the {} {} has failed, and will be tried again: {}", key_.kind, key_.name, reason);
    retry_at_ = Clock::now() +
                consumer_.pause_after_failure().value_or(backoff(first_retry, failures_++, longest_retry));
  }

  pg::Session& session_;
  Key key_;
  Consumer& consumer_;
  pg::TableWatch watch_;
  Cursor cursor_;
  int failures_ = 0;
  std::optional<Instant> retry_at_;
  Instant next_look_ = Instant::max();
  std::string logged_failure_;
};

}  // namespace

void consume(pg::Session& session, const Key& key, Consumer& consumer, const std::atomic<bool>& last_round) {
  Loop(session, key, consumer).run(last_round);
}

}  // namespace ethidx::consumer
