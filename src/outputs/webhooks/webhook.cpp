#include "ethidx/outputs/webhook.hpp"

#include <random>

#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/consumer/consumer.hpp"
#include "ethidx/pg/locks.hpp"
#include "ethidx/query/export_rows.hpp"
#include "ethidx/store/catalog/backlog.hpp"
#include "ethidx/store/coverage/removal.hpp"
#include "outbox.hpp"
#include "registry.hpp"

namespace ethidx::outputs {
namespace {

using consumer::Cursor;

constexpr int64_t view_rows_per_step = 1000;
constexpr auto first_pause = 1s;
constexpr auto longest_pause = 5min;
// The run makes a view within a second or so of an ABI's arrival.
constexpr auto time_to_make_view = 10s;

/// Another process may be sending by now.
struct LockLost : std::exception {};

/// A webhook as a consumer of committed ranges. It takes no more blocks while messages are unsent, so a dead
/// receiver costs one step's rows.
class WebhookSender final : public consumer::Consumer {
 public:
  WebhookSender(pg::Session& session, const Webhook& webhook, const pg::SessionLock& lock,
                const std::atomic<bool>& last_round)
      : session_(session),
        webhook_(webhook),
        lock_(lock),
        last_round_(last_round),
        receiver_(webhook.settings) {
    store();
  }

  [[nodiscard]] std::vector<std::string> watched_tables() const override { return {"view_names"}; }

  bool prepare(const Cursor& /*cursor*/) override {
    send_outbox();
    if (rows_ || !find_view()) return true;
    store();
    return false;
  }

  BlockNumber reach(const Cursor& cursor) override {
    if (cursor.applied >= cursor.reach) return cursor.reach;
    if (!rows_ || !session_.run([&](pg::Connection& db) {
          return is_view_current(db, {cursor.applied + 1, cursor.reach});
        })) {
      if (!last_round_ && Clock::now() < view_current_at_ + time_to_make_view) return cursor.applied;
      throw Error("the view {} {}", printable(webhook_.settings.view),
                  rows_ ? "does not show its rows; the log says why it was not made"
                        : "does not exist; `ethidx sql '\\dv *decoded.*'` lists the typed views");
    }
    view_current_at_ = Clock::now();
    return session_.run([&](pg::Connection& db) {
      BlockNumber last =
          std::min(cursor.reach,
                   webhook_.settings.awaits_finality ? store::final_block(db, cursor.chain_id) : max_block);
      // Rows that are about to be decoded again would come late, and so out of order.
      for (const store::BacklogEntry& entry : store::due_backlog(db, cursor.chain_id)) {
        if (!entry.awaits_signature && entry.blocks.to > cursor.applied)
          last = std::min(last, entry.blocks.from - 1);
      }
      return last;
    });
  }

  void apply(Cursor& cursor, BlockRange blocks) override {
    const std::optional<BlockNumber> applied =
        session_.transaction([&](pg::Connection& db) -> std::optional<BlockNumber> {
          // In one snapshot, the rows are those of the branch that the cursor is on.
          db.script("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL timezone = 'UTC'");
          if (!consumer::lock_cursor(db, cursor) || consumer::read_cursor(db, cursor.key).value().rewind_from)
            return std::nullopt;
          const BlockRange step = first_step_of(db, blocks);
          if (!is_view_current(db, step)) return std::nullopt;
          Outbox outbox(db, webhook_);
          outbox.add_retractions(step);
          if (const auto view = query::typed_view(db, webhook_.settings.view)) outbox.add_rows(*view, step);
          consumer::move_cursor(db, cursor.key, step.to);
          return step.to;
        });
    cursor.applied = applied.value_or(cursor.applied);
  }

  // The rows that are still stored are found again among those that were sent, and are not sent twice.
  void rewind(const Cursor& cursor, BlockNumber from) override {
    session_.transaction([&](pg::Connection& db) {
      db.script("SET LOCAL timezone = 'UTC'");
      if (!consumer::lock_cursor(db, cursor)) return;
      const RangeSet removed =
          store::blocks_with_removals(db, cursor.chain_id, TaskCode::events).within({{0, cursor.applied}});
      consumer::move_cursor(
          db, cursor.key,
          std::min(cursor.applied,
                   std::max({from - 1, first_sent_block(db, cursor.key.name) - 1, removed.span().to})));
      // This comes first, so that a reorg whose rewind it takes away has its rows retracted below.
      consumer::finish_rewind(db, cursor);
      Outbox(db, webhook_).add_retractions({from, max_block});
    });
  }

  [[nodiscard]] std::optional<Duration> pause_after_failure() const override {
    return refusal_ ? std::optional(next_attempt_ - Clock::now()) : std::nullopt;
  }

  void tick() override {
    if (!lock_.is_held()) throw LockLost();
  }

  /// Returns false unless the receiver is failing and another attempt is due within `patience` of its last
  /// success.
  [[nodiscard]] bool await_attempt(Duration patience) const {
    if (!refusal_ || next_attempt_ > failing_since_ + patience) return false;
    if (!sleep_for(next_attempt_ - Clock::now(), session_.stop_token())) throw Cancelled();
    return true;
  }

 private:
  bool find_view() {
    rows_ = session_.run([&](pg::Connection& db) { return query::rows_of_view(db, webhook_.settings.view); });
    return rows_.has_value();
  }

  void store() {
    const std::optional<Hash32> topic = find_view() ? rows_.value().topic : std::nullopt;
    session_.transaction([&](pg::Connection& db) { register_webhook(db, webhook_, topic); });
    if (topic && std::ranges::none_of(webhook_.streams, [&](const RunStream& one) {
          return one.stream->filter.topics[0].empty() || one.stream->filter.topics[0].contains(*topic);
        }))
      log::warning("no stream takes the event of {}, so the webhook {} has nothing to send",
                   webhook_.settings.view, webhook_.settings.name);
  }

  [[nodiscard]] std::string stored_rows(BlockRange blocks) const {
    return fmt::format("FROM events WHERE chain_id = {} AND block_number BETWEEN {} AND {} AND {}",
                       webhook_.chain_id, blocks.from, blocks.to, rows_.value().condition);
  }

  BlockRange first_step_of(pg::Connection& db, BlockRange blocks) const {
    const pg::Result last = db.query(fmt::format("SELECT block_number {} ORDER BY 1 OFFSET {} LIMIT 1",
                                                 stored_rows(blocks), view_rows_per_step));
    return last.empty() ? blocks : BlockRange{blocks.from, last.front().integer(0)};
  }

  /// A view is made, and widened for a new contract, a moment after its first rows may have been stored.
  bool is_view_current(pg::Connection& db, BlockRange blocks) {
    const auto rows = query::rows_of_view(db, webhook_.settings.view);
    if (!rows) return false;
    rows_ = rows;
    const BlockRange step = first_step_of(db, blocks);
    const auto view = query::typed_view(db, webhook_.settings.view);
    const std::string shown =
        !view ? "0"
              : fmt::format("SELECT count(*) FROM {} WHERE chain_id = {} AND block_number BETWEEN {} AND {}",
                            view->quoted(), webhook_.chain_id, step.from, step.to);
    return db.query(fmt::format("SELECT count(*) <= ({}) {}", shown, stored_rows(step))).front().boolean(0);
  }

  void send_outbox() {
    if (refusal_ && Clock::now() < next_attempt_) throw Error("{}", *refusal_);
    const auto first_messages = [this](pg::Connection& db) { return Outbox(db, webhook_).first_messages(); };
    for (std::vector<Message> messages; !(messages = session_.run(first_messages)).empty();) {
      for (const Message& message : messages) {
        tick();
        if (const auto refusal = receiver_.send(message, session_.stop_token())) fail(*refusal);
        session_.run([&](pg::Connection& db) { Outbox(db, webhook_).note_accepted(message); });
        refusal_.reset();
        refusals_ = 0;
      }
    }
  }

  // The pauses vary, so that many senders do not all come back at one moment.
  [[noreturn]] void fail(const Receiver::Refusal& refusal) {
    if (!refusal_) failing_since_ = Clock::now();
    const double share = std::uniform_real_distribution(0.5, 1.0)(random_);
    const Duration usual = from_seconds(share * to_seconds(backoff(first_pause, refusals_++, longest_pause)));
    next_attempt_ = Clock::now() + std::max(usual, refusal.wait.value_or(0s));
    refusal_ = refusal.cause;
    session_.run([&](pg::Connection& db) { Outbox(db, webhook_).note_refused(); });
    throw Error("{}", refusal.cause);
  }

  pg::Session& session_;
  const Webhook& webhook_;
  const pg::SessionLock& lock_;
  const std::atomic<bool>& last_round_;
  Receiver receiver_;
  std::optional<query::ViewRows> rows_;  ///< Set once the view's name is known.
  Instant view_current_at_ = Clock::now();
  std::optional<std::string> refusal_;
  int refusals_ = 0;
  Instant failing_since_;
  Instant next_attempt_;
  std::mt19937 random_{std::random_device()()};
};

}  // namespace

void deliver(const pg::Database& database, const Webhook& webhook, const std::atomic<bool>& last_round,
             Duration patience, const std::stop_token& stop) {
  pg::Session session(database, stop);
  pg::SessionLock lock(database, "webhook " + webhook.settings.name);
  do {
    const bool is_last = last_round;
    if (!session.run([&](pg::Connection& /*db*/) { return lock.try_hold(stop); })) {
      if (is_last) return;
      continue;
    }
    try {
      WebhookSender sender(session, webhook, lock, last_round);
      do {
        consumer::consume(session, webhook_key(webhook.settings.name), sender, last_round);
      } while (sender.await_attempt(patience));
      return;
    } catch (const LockLost&) {
      log::debug("the webhook {} has lost its lock", webhook.settings.name);
    }
  } while (sleep_for(1s, stop));
  throw Cancelled();
}

}  // namespace ethidx::outputs
