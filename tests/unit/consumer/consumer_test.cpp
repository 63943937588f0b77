#include "ethidx/consumer/consumer.hpp"

#include <catch2/catch.hpp>
#include <thread>

#include "ethidx/base/embedded.hpp"
#include "ethidx/base/heartbeat.hpp"
#include "ethidx/pg/migrations.hpp"
#include "support/fresh_schema.hpp"

using namespace ethidx;
using namespace ethidx::consumer;

namespace {

/// Keeps a row in the table `seen` for each block, and takes ten blocks at a time.
class BlockList final : public Consumer {
 public:
  explicit BlockList(pg::Session& session) : session_(session) {}

  void apply(Cursor& cursor, BlockRange blocks) override {
    blocks = blocks.first(10);
    if (blocks.contains(rejected_block)) throw Error("block {} is bad", rejected_block.load());
    const bool is_done = session_.transaction([&](pg::Connection& db) {
      if (!lock_cursor(db, cursor)) return false;
      db.query("INSERT INTO seen SELECT generate_series($1::bigint, $2::bigint)", blocks.from, blocks.to);
      move_cursor(db, cursor.key, blocks.to);
      return true;
    });
    if (is_done) cursor.applied = blocks.to;
  }

  void rewind(const Cursor& cursor, BlockNumber from) override {
    session_.transaction([&](pg::Connection& db) {
      if (!lock_cursor(db, cursor)) return;
      db.query("DELETE FROM seen WHERE block >= $1", from);
      move_cursor(db, cursor.key, std::min(cursor.applied, from - 1));
      finish_rewind(db, cursor);
      rewound_from = from;
    });
  }

  bool prepare(const Cursor& /*cursor*/) override {
    ++cursors_read;
    return true;
  }

  std::atomic<BlockNumber> rejected_block = -1;
  std::atomic<BlockNumber> rewound_from = -1;
  std::atomic<int> cursors_read = 0;

 private:
  pg::Session& session_;
};

/// A consumer of two streams, from block 1.
struct TwoStreams {
  TwoStreams() {
    pg::migrate(session, pg::read_migrations(migration_files()));
    run(R"(INSERT INTO chains (chain_id, name, kind, partition_blocks) VALUES (1, 'one', 'evm', 1000);
           INSERT INTO streams (chain_id, name, addresses) VALUES (1, 'a', '{0xa}'), (1, 'b', '{0xb}');
           INSERT INTO range_consumers VALUES ('list', 'blocks', 1, '{1, 2}', '{1, 1}', DEFAULT, 0);
           CREATE TABLE seen (block bigint PRIMARY KEY))");
  }

  void run(const std::string& sql) {
    session.run([&](pg::Connection& db) { db.script(sql); });
  }

  void cover(int stream, BlockRange blocks) {
    run(fmt::format("INSERT INTO coverage VALUES (1, {}, 'events', {}, {}, 'checked')", stream, blocks.from,
                    blocks.to));
  }

  std::string value(const std::string& sql) {
    return session.run([&](pg::Connection& db) { return db.query(sql).front().text(0); });
  }

  std::string seen() { return value("SELECT range_agg(int8range(block, block + 1)) FROM seen"); }

  void catch_up(Consumer& consumer) { consume(session, key, consumer, true); }

  Key key{"list", "blocks"};
  pg::Session session{pg::fresh_schema()};
};

/// Runs a BlockList on a thread of its own.
class Running {
 public:
  explicit Running(const TwoStreams& rig)
      : session_(rig.session.database()),
        thread_([this, key = rig.key] { consume(session_, key, list_, last_round_); }) {}
  ~Running() { last_round_ = true; }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;

  BlockList& list() { return list_; }

 private:
  pg::Session session_;
  BlockList list_{session_};
  std::atomic<bool> last_round_ = false;
  std::jthread thread_;
};

/// It gives up well before the 30 seconds after which a consumer looks without having been notified.
bool comes_true(const std::function<bool()>& condition) {
  for (const Instant end = Clock::now() + 15s; Clock::now() < end; std::this_thread::sleep_for(20ms)) {
    if (condition()) return true;
  }
  return false;
}

}  // namespace

TEST_CASE_METHOD(TwoStreams, "a consumer goes as far as all its streams are stored without a gap") {
  BlockList list(session);
  cover(1, {1, 50});
  catch_up(list);
  CHECK(seen().empty());
  cover(2, {1, 25});
  cover(2, {30, 60});
  catch_up(list);
  CHECK(seen() == "{[1,26)}");
  cover(2, {26, 29});
  catch_up(list);
  CHECK(seen() == "{[1,51)}");
}

TEST_CASE_METHOD(TwoStreams, "a consumer goes back after a repair, and after lost coverage") {
  BlockList list(session);
  cover(1, {1, 40});
  cover(2, {1, 20});
  cover(2, {21, 40});
  catch_up(list);
  run("INSERT INTO changes (chain_id, kind, from_block, to_block) VALUES (1, 'redecode', 5, 9), (1, "
      "'repair', 33, 35)");
  catch_up(list);
  CHECK(list.rewound_from == 33);
  CHECK(seen() == "{[1,41)}");
  run("DELETE FROM coverage WHERE from_block = 21");
  catch_up(list);
  CHECK(seen() == "{[1,21)}");
}

TEST_CASE_METHOD(TwoStreams, "an idle consumer sends no query, and is woken by new blocks and by a reorg") {
  Running running(*this);
  cover(1, {1, 30});
  cover(2, {1, 20});
  REQUIRE(comes_true([&] { return seen() == "{[1,21)}"; }));
  CHECK(comes_true([&] {
    const int before = running.list().cursors_read;
    std::this_thread::sleep_for(1500ms);
    return running.list().cursors_read == before;
  }));
  cover(2, {21, 30});
  CHECK(comes_true([&] { return seen() == "{[1,31)}"; }));
  run("INSERT INTO changes (chain_id, kind, from_block, to_block) VALUES (1, 'reorg', 28, 30)");
  CHECK(comes_true([&] { return running.list().rewound_from == 28; }));
}

TEST_CASE_METHOD(TwoStreams, "a failure is stored with the cursor, and is tried again") {
  Running running(*this);
  running.list().rejected_block = 15;
  cover(1, {1, 30});
  cover(2, {1, 30});
  REQUIRE(comes_true([&] { return value("SELECT error FROM range_consumers") == "block 15 is bad"; }));
  CHECK(seen() == "{[1,11)}");
  running.list().rejected_block = -1;
  CHECK(comes_true([&] { return seen() == "{[1,31)}"; }));
  CHECK(value("SELECT error FROM range_consumers").empty());
}

TEST_CASE_METHOD(TwoStreams, "two runners of one consumer apply each block once") {
  const Running first(*this);
  const Running second(*this);
  cover(1, {1, 500});
  cover(2, {1, 500});
  CHECK(comes_true([&] { return seen() == "{[1,501)}"; }));
  CHECK(value("SELECT error FROM range_consumers").empty());
}

TEST_CASE_METHOD(TwoStreams, "a consumer's heartbeat stops while it waits for a lock") {
  const auto silence = [] {
    for (const Heartbeat::Reading& reading : Heartbeat::readings(Heartbeat::Kind::background)) {
      if (reading.part == "the list blocks")
        return std::chrono::duration_cast<Duration>(Clock::now() - reading.beat_at);
    }
    return Duration::zero();
  };
  pg::Session other(session.database());
  const Running running(*this);
  other.transaction([&](pg::Connection& db) {
    db.script("LOCK seen");
    cover(1, {1, 5});
    cover(2, {1, 5});
    CHECK(comes_true([&] { return silence() > 1s; }));
  });
  CHECK(comes_true([&] { return seen() == "{[1,6)}" && silence() < 500ms; }));
}
