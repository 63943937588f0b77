#include "ethidx/store/write/chunk.hpp"

#include <catch2/catch.hpp>
#include <future>

#include "ethidx/datasets/registry.hpp"
#include "ethidx/pg/migrations.hpp"
#include "ethidx/store/catalog/chains.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "ethidx/store/coverage/changes.hpp"
#include "ethidx/store/coverage/suspects.hpp"
#include "support/fresh_schema.hpp"

using namespace ethidx;
using namespace ethidx::store;
using enum Verification;

namespace {

/// Each block has one log of contract 1 and one of contract 2. Their data tells which write they came from.
struct Tables {
  Tables() {
    datasets::register_all();
    pg::migrate(session, pg::read_migrations(migration_files()));
    session.run([&](pg::Connection& db) { register_chain(db, chain); });
  }

  std::shared_ptr<Stream> stream_of(const Filter& filter) {
    auto stream = std::make_shared<Stream>(Stream{0, chain.id, default_stream_name(filter), filter});
    stream->id = session.run([&](pg::Connection& db) { return register_stream(db, *stream); });
    return stream;
  }

  Chunk chunk(const Filter& filter, BlockRange blocks, Verification level, char mark) {
    Chunk made{stream_of(filter), TaskCode::events, blocks, {level}};
    Fetched fetched;
    for (BlockNumber block = blocks.from; block <= blocks.to; ++block) {
      for (const uint8_t contract : {1, 2}) {
        const Log log{.key = {block, 0, contract},
                      .body = {.address = {contract}, .data = {static_cast<uint8_t>(mark)}}};
        if (filter.matches(log.body)) fetched.logs.push_back(log);
      }
    }
    made.rows = made.dataset().encode(chain.id, fetched, {0, [](const Log&, DecodedLog&) {}});
    return made;
  }

  WriteResult write(const Chunk& one) { return store_chunks(session, chain, {&one, 1}).front(); }

  std::string text(const std::string& sql) {
    return session.run([&](pg::Connection& db) { return db.query(sql).front().text(0); });
  }

  std::string marks() {
    return text("SELECT string_agg(encode(data, 'escape'), '' ORDER BY block_number, log_index) FROM events");
  }
  std::string coverage() {
    return text(
        "SELECT string_agg(format('%s-%s %s', from_block, to_block, verification), ', ' ORDER BY stream_id, "
        "from_block) FROM coverage");
  }
  std::string gaps() {
    return text(
        "SELECT string_agg(from_block || '-' || to_block, ', ' ORDER BY stream_id, from_block) FROM gaps");
  }

  pg::Session session{pg::fresh_schema()};
  Chain chain{.id = 5, .name = "test", .partition_blocks = 3};
  Filter all;
  Filter first_contract{.addresses = {Address{1}}};
};

}  // namespace

TEST_CASE_METHOD(Tables, "a repeated write adds nothing, and neighbouring coverage is joined") {
  CHECK(write(chunk(all, {1, 2}, checked, 'a')).rows == 4);
  CHECK(write(chunk(all, {4, 4}, checked, 'b')).rows == 2);
  CHECK(write(chunk(all, {1, 5}, checked, 'c')).rows == 4);
  CHECK(marks() == "aaaaccbbcc");
  CHECK(coverage() == "1-5 checked");
  CHECK(text("SELECT count(*) FROM changes") == "0");
}

TEST_CASE_METHOD(Tables, "a stronger result replaces a weaker one, and never the reverse") {
  write(chunk(all, {1, 4}, checked, 'c'));
  write(chunk(all, {2, 3}, receipts, 'r'));
  write(chunk(all, {3, 4}, bloom, 'b'));
  CHECK(marks() == "ccrrrrbb");
  CHECK(coverage() == "1-1 checked, 2-3 receipts, 4-4 bloom");
  CHECK(text("SELECT string_agg(format('%s %s-%s', kind, from_block, to_block), ', ' ORDER BY id) FROM "
             "changes") == "repair 2-3, repair 4-4");
}

TEST_CASE_METHOD(Tables, "rows that a narrower stream has proved outlast a weaker write of everything") {
  write(chunk(first_contract, {2, 2}, receipts, 'r'));
  CHECK(write(chunk(all, {1, 3}, checked, 'c')).rows == 5);
  CHECK(marks() == "ccrccc");
}

TEST_CASE_METHOD(Tables, "coverage counts for a filter that it contains, and not for a wider one") {
  write(chunk(all, {1, 1}, checked, 'a'));
  CHECK(write(chunk(first_contract, {1, 2}, checked, 'f')).rows == 1);
  CHECK(write(chunk(all, {2, 2}, checked, 'f')).rows == 2);
  CHECK(marks() == "aaff");
}

TEST_CASE_METHOD(Tables, "a chunk from another fork is not stored, and does not sink its batch") {
  std::vector<Chunk> batch;
  for (const BlockNumber block : {1, 2, 7})
    batch.push_back(chunk(all, {block, block}, checked, static_cast<char>('0' + block)));
  batch[0].unfinalized = {{1, Hash32{1}, Hash32{0}}};
  batch[1].unfinalized = {{2, Hash32{2}, Hash32{99}}};
  const std::vector<WriteResult> results = store_chunks(session, chain, batch);
  CHECK(results[1].outcome == WriteResult::Outcome::forked);
  CHECK(marks() == "1177");
}

TEST_CASE_METHOD(Tables, "removing blocks splits the coverage around them") {
  write(chunk(all, {1, 8}, checked, 'a'));
  CHECK(session.transaction([&](pg::Connection& db) {
    return remove_blocks(db, chain, {2, 6}, "reorg");
  }) == 5);
  CHECK(text("SELECT string_agg(DISTINCT block_number::text, ' ') FROM events") == "1 7 8");
  CHECK(coverage() == "1-1 checked, 7-8 checked");
}

TEST_CASE_METHOD(Tables, "a writer waits for one that overlaps it, and for no other") {
  const Chunk overlapping = chunk(all, {3, 4}, checked, 'o');
  const Chunk apart = chunk(all, {5, 5}, checked, 'a');
  std::future<WriteResult> blocked;
  pg::Session(session.database()).transaction([&](pg::Connection& db) {
    lock_blocks(db, chain.id, {{1, 3}});
    blocked = std::async(std::launch::async, [&] {
      pg::Session own(session.database());
      return store_chunks(own, chain, {&overlapping, 1}).front();
    });
    while (text("SELECT count(*) FROM pg_locks WHERE NOT granted AND locktype = 'transactionid'") == "0") {
      REQUIRE(blocked.wait_for(5ms) == std::future_status::timeout);
    }
    write(apart);
    CHECK(marks() == "aa");
  });
  CHECK(blocked.get().rows == 4);
}

TEST_CASE_METHOD(Tables, "addr takes an address as people paste it, and nothing else") {
  const std::string digits = "A0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48";
  for (const std::string& pasted : {" 0x" + digits + "\n", digits, "0x" + std::string(24, '0') + digits}) {
    CHECK(text(fmt::format("SELECT addr('{}')", pasted)) == "0xa0b86991c6218b36c1d19d4a2e9eb0ce3606eb48");
  }
  CHECK_THROWS_WITH(text("SELECT addr('0x1234')"), Catch::Contains("not an address"));
}

TEST_CASE_METHOD(Tables, "a liar's coverage is withdrawn with that whose rows it may have replaced") {
  text(
      "INSERT INTO rpcs (chain_id, name, url, slots, doubted_up_to) VALUES (5, 'liar', '', 1, 'bloom') "
      "RETURNING id");
  write(chunk(all, {1, 6}, checked, 'a'));
  write(chunk(all, {4, 4}, receipts, 'r'));
  Chunk lie = chunk(first_contract, {3, 5}, bloom, 'x');
  lie.provenance.rpc_id = 1;
  write(lie);
  CHECK(session.transaction([&](pg::Connection& db) { return withdraw_coverage_of(db, chain.id, {1}); }) ==
        RangeSet{{3, 3}, {5, 5}});
  CHECK(coverage() == "1-2 checked, 4-4 receipts, 6-6 checked");
  CHECK(gaps() == "3-3, 5-5, 3-3, 5-5");

  lie = chunk(first_contract, {3, 3}, bloom, 'y');
  lie.provenance.rpc_id = 1;
  CHECK(write(lie).rows == 0);
  lie.provenance.level = receipts;
  CHECK(write(lie).rows == 1);
}

TEST_CASE_METHOD(Tables,
                 "an answer that differs from one as strong is a doubt, which only a better one settles") {
  write(chunk(first_contract, {2, 2}, checked, 'a'));
  CHECK(write(chunk(all, {1, 3}, checked, 'b')).rows == 4);
  CHECK(marks() == "bbabb");
  CHECK(gaps() == "2-2, 2-2");
  CHECK(write(chunk(all, {2, 2}, checked, 'c')).rows == 0);
  CHECK(text("SELECT count(*) FROM changes") == "0");

  Chunk better = chunk(all, {2, 2}, GENERATE(checked, receipts), 'a');
  better.provenance.confirmed = better.provenance.level == checked;
  write(better);
  write(chunk(first_contract, {2, 2}, receipts, 'a'));
  CHECK(marks() == "bbaabb");
  CHECK(gaps().empty());
  CHECK(text("SELECT string_agg(concat_ws(' ', kind, stream_id, task, from_block), ', ' ORDER BY id) FROM "
             "changes") == "repair 2 events 2, settled 1 events 2");
}

TEST_CASE_METHOD(Tables, "a bloom does not overwrite what two endpoints agreed on") {
  Chunk agreed = chunk(all, {1, 1}, checked, 'a');
  agreed.provenance.confirmed = true;
  write(agreed);
  write(chunk(all, {1, 1}, bloom, 'b'));
  CHECK(marks() == "aa");
  CHECK(gaps() == "1-1");
}

TEST_CASE_METHOD(Tables,
                 "chunks of the same blocks go into one commit, whether or not they have rows in common") {
  const Filter second_contract{.addresses = {Address{2}}};
  const Filter both{.addresses = {Address{1}, Address{2}, Address{3}}};
  const std::vector chunks{chunk(first_contract, {1, 2}, checked, 'a'),
                           chunk(second_contract, {1, 2}, checked, 'a'), chunk(both, {1, 2}, checked, 'a')};
  for (const WriteResult& result : store_chunks(session, chain, chunks))
    CHECK(result.outcome == WriteResult::Outcome::stored);
  CHECK(marks() == "aaaa");
  CHECK(coverage() == "1-2 checked, 1-2 checked, 1-2 checked");
  CHECK(text("SELECT count(DISTINCT xmin::text) FROM coverage") == "1");
  CHECK(text("SELECT count(*) FROM changes") == "0");
}

TEST_CASE_METHOD(Tables, "one stream's doubt does not cost another its part of a shared commit") {
  const Filter second_contract{.addresses = {Address{2}}};
  write(chunk({.addresses = {Address{1}, Address{3}}}, {1, 1}, checked, 'a'));
  const std::vector chunks{chunk({.addresses = {Address{1}, Address{4}}}, {1, 2}, checked, 'x'),
                           chunk(second_contract, {1, 2}, checked, 'b')};
  const std::vector<WriteResult> results = store_chunks(session, chain, chunks);
  CHECK(results[0].in_doubt == RangeSet{{1, 1}});
  CHECK(results[1].in_doubt.empty());
  CHECK(marks() == "abxb");
}
