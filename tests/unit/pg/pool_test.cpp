#include <catch2/catch.hpp>
#include <future>
#include <latch>

#include "ethidx/base/threads.hpp"
#include "ethidx/pg/locks.hpp"
#include "ethidx/pg/table_watch.hpp"
#include "support/fresh_schema.hpp"

using namespace ethidx;
using namespace ethidx::pg;

namespace {

/// Two pools for one schema, as two processes would have.
struct Pools {
  Pools() {
    session.run([&](Connection& db) { db.script("CREATE SCHEMA " + own.schema); });
  }

  std::string text(const std::string& sql) {
    return session.run([&](Connection& db) { return db.query(sql).front().text(0); });
  }

  Database own = fresh_schema();
  Database other{own.location, own.schema};
  Session session{own};
};

/// Keeps some of a pool's connections in use for as long as it exists.
class Occupants {
 public:
  Occupants(const Database& database, Use use, int count) : inside_(count) {
    while (std::ssize(threads_) < count) {
      threads_.emplace_back([this, database, use](const std::stop_token& stop) {
        Session(database, {}, use).run([&](Connection& /*db*/) {
          inside_.count_down();
          sleep_for(1h, stop);
        });
      });
    }
    inside_.wait();
  }

 private:
  std::latch inside_;
  std::vector<std::jthread> threads_;
};

bool has_room_for(const Database& database, Use use) {
  std::stop_source impatient;
  impatient.request_stop();
  // With room it goes on to take an idle connection, which a stop does not cancel.
  try {
    return Session(database, impatient.get_token(), use).run([](Connection& /*db*/) { return true; });
  } catch (const Cancelled&) {
    return false;
  }
}

bool comes_true(const std::function<bool()>& condition) {
  const Deadline deadline(30s);
  while (!condition()) {
    if (!sleep_for(5ms, deadline.token())) return false;
  }
  return true;
}

}  // namespace

TEST_CASE_METHOD(Pools, "sessions take turns on one connection") {
  const std::string backend = text("SELECT pg_backend_pid()");
  CHECK(Session(own).run(
            [](Connection& db) { return db.query("SELECT pg_backend_pid()").front().text(0); }) == backend);
}

TEST_CASE_METHOD(
    Pools,
    "a connection that is left in a transaction, or with a pinned session's state, is not used again") {
  session.run([](Connection& db) { db.script("BEGIN; SET LOCAL work_mem = '77MB'"); });
  CHECK(text("SHOW work_mem") != "77MB");
  {
    Session pinned(own);
    pinned.pin();
    pinned.run([](Connection& db) { db.script("SET work_mem = '77MB'"); });
    CHECK(pinned.run([](Connection& db) { return db.query("SHOW work_mem").front().text(0); }) == "77MB");
  }
  CHECK(text("SHOW work_mem") != "77MB");
}

TEST_CASE_METHOD(Pools, "bulk work leaves room for brief work, and that for urgent work") {
  { const Occupants warming_up(own, Use::urgent, 8); }
  const Occupants bulk(own, Use::bulk, 4);
  CHECK_FALSE(has_room_for(own, Use::bulk));
  CHECK(has_room_for(own, Use::brief));
  const Occupants brief(own, Use::brief, 2);
  CHECK_FALSE(has_room_for(own, Use::brief));
  CHECK(has_room_for(own, Use::urgent));
}

TEST_CASE_METHOD(Pools, "a thread that holds the last connection can take another") {
  const Occupants others(own, Use::brief, 5);
  const Deadline deadline(30s);
  CHECK(session.run([&](Connection& /*db*/) {
    return Session(own, deadline.token()).run([](Connection& /*db*/) { return true; });
  }));
}

TEST_CASE_METHOD(Pools, "a session lock keeps out other processes and its own, until it is destroyed") {
  std::optional<SessionLock> first(std::in_place, own, "leader");
  SessionLock in_same_process(own, "leader");
  SessionLock in_other_process(other, "leader");
  REQUIRE(first->try_hold({}));
  CHECK_FALSE(in_same_process.try_hold({}));
  CHECK_FALSE(in_other_process.try_hold({}));
  first.reset();
  CHECK(comes_true([&] { return in_other_process.try_hold({}); }));
}

TEST_CASE_METHOD(Pools, "a session lock is known to be lost with its connection, and can be taken again") {
  SessionLock lock(own, "leader");
  REQUIRE(lock.try_hold({}));
  text("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'");
  CHECK(comes_true([&] { return !lock.is_held(); }));
  CHECK(comes_true([&] { return session.run([&](Connection& /*db*/) { return lock.try_hold({}); }); }));
}

TEST_CASE_METHOD(Pools, "a watch hears of its own tables, key and schema, and of no others") {
  const auto notify = [&](const std::string& payload) {
    text(fmt::format("SELECT pg_notify('ethidx_tables', '{}')", payload));
  };
  TableWatch watch(own, {"coverage"}, 1);
  TableWatch last(own, {"changes"});
  REQUIRE(comes_true([&] { return !watch.take_change() && !last.take_change(); }));

  for (const std::string& payload :
       {"coverage 2 " + own.schema, std::string("coverage 1 elsewhere"), "changes 1 " + own.schema})
    notify(payload);
  REQUIRE(comes_true([&] { return last.take_change(); }));
  CHECK_FALSE(watch.take_change());

  notify(GENERATE("coverage 1 ", "coverage * ") + own.schema);
  CHECK(comes_true([&] { return watch.take_change(); }));
}
