#include "ethidx/store/catalog/streams.hpp"

#include <catch2/catch.hpp>
#include <thread>

#include "ethidx/base/embedded.hpp"
#include "ethidx/pg/migrations.hpp"
#include "ethidx/store/catalog/chains.hpp"
#include "support/fresh_schema.hpp"

using namespace ethidx;
using namespace ethidx::store;

TEST_CASE("a follower that is still at work cannot make a stream want blocks while it is being retired") {
  const pg::Database database = pg::fresh_schema();
  pg::Session session(database, {});
  pg::migrate(session, pg::read_migrations(migration_files()));
  const Chain chain = session.run([](pg::Connection& db) { return register_chain(db, chain_with_id(5)); });
  const StreamId old = session.run([&](pg::Connection& db) {
    return register_stream(db, {0, chain.id, "edited"});
  });
  session.run([&](pg::Connection& db) { add_wanted(db, old, TaskCode::events, {1, 10}); });

  std::jthread follower;
  session.transaction([&](pg::Connection& db) {
    register_stream(db, {0, chain.id, "edited", {.addresses = {Address{1}}}}, IfEdited::retire);
    follower = std::jthread([&] {
      pg::Session(database, {}).run([&](pg::Connection& own) {
        follow_wanted(own, old, TaskCode::events, {1, 11}, 11);
      });
    });
    while (
        db.query("SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))")
            .empty())
      std::this_thread::sleep_for(10ms);
  });
  follower.join();
  CHECK(
      session.run([&](pg::Connection& db) { return wanted_blocks(db, chain.id, TaskCode::events); }).empty());
}
