#pragma once

#include <atomic>

#include "ethidx/consumer/cursor.hpp"
#include "ethidx/pg/database.hpp"

namespace ethidx::consumer {

/// Something that takes the stored events of some streams in chain order, and goes back when they change.
///
/// Any number of processes may run the same consumer. So each change of its state is one transaction, which
/// starts with `lock_cursor`, and does nothing if that fails. The consumer opens these transactions itself,
/// since only it knows what they need of a connection, and what is better done outside them.
///
/// If a call throws Error, the message is logged and stored with the cursor, and the call is made again
/// later. If that is Unanswered, the consumer counts as blocked and not as failed, and logs that itself.
class Consumer {
 public:
  virtual ~Consumer() = default;

  /// Applies `blocks`, or as many of the first as suit it, and calls `move_cursor`. After each commit it sets
  /// `cursor.applied`, so that a later failure is stored for the right block.
  virtual void apply(Cursor& cursor, BlockRange blocks) = 0;

  /// Takes back what it made of the blocks from `from` on, calls `move_cursor` if it had applied any of them,
  /// and calls `finish_rewind`. It may go back further than it must.
  virtual void rewind(const Cursor& cursor, BlockNumber from) = 0;

  /// Called with each cursor that is read, before the two above. It returns false if the cursor must be read
  /// again first, as after other work that has changed it.
  virtual bool prepare(const Cursor& /*cursor*/) { return true; }

  /// How far it may go for now. While that is short of the cursor's reach, it is asked again each second.
  virtual BlockNumber reach(const Cursor& cursor) { return cursor.reach; }

  /// The time until a call that has just failed is made again, if the usual one will not do.
  [[nodiscard]] virtual std::optional<Duration> pause_after_failure() const { return std::nullopt; }

  /// Called between steps, and ten times a second while there are none. It is for the consumer's timers. What
  /// it throws ends `consume`.
  virtual void tick() {}

  /// More tables whose notifications should make the cursor be read, such as the one that holds its row.
  [[nodiscard]] virtual std::vector<std::string> watched_tables() const { return {}; }
};

/// Runs the consumer until `last_round` is set and it can go no further. While nothing changes, it waits for
/// notifications and sends no query. Throws Cancelled when the session is stopped.
void consume(pg::Session& session, const Key& key, Consumer& consumer, const std::atomic<bool>& last_round);

}  // namespace ethidx::consumer
