#include <catch2/catch.hpp>

#include "ethidx/datasets/registry.hpp"
#include "ethidx/pg/migrations.hpp"
#include "ethidx/store/catalog/chains.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/write/chunk.hpp"
#include "support/fresh_schema.hpp"

using namespace ethidx;
using namespace ethidx::store;
using enum Verification;

namespace {

/// A block is spelled with a letter for each transaction, which is its input, and '.' for one not chosen.
struct Transactions {
  Transactions() {
    datasets::register_all();
    pg::migrate(session, pg::read_migrations(migration_files()));
    session.run([&](pg::Connection& db) { register_chain(db, chain); });
    ensure_partition(session, chain, partition_holding(chain, 0, TaskCode::transactions));
  }

  Chunk chunk(const Filter& filter, Verification level) {
    auto stream = std::make_shared<Stream>(Stream{0, chain.id, default_stream_name(filter), filter});
    stream->id = session.run([&](pg::Connection& db) { return register_stream(db, *stream); });
    return {stream, TaskCode::transactions, {1, 1}, {level}};
  }

  Replacement write(Chunk one, const RangeSet& fresh = {{1, 1}}) {
    one.rows = one.dataset().encode(chain.id, {.transactions = std::exchange(fetched, {})}, {});
    return session.transaction([&](pg::Connection& db) {
      Replacement part{&one, fresh};
      one.dataset().replace(db, chain, {&part, 1}, {});
      set_coverage(db, *one.stream, one.task, one.blocks, one.provenance);
      return Replacement{.rows = part.rows, .rewrite = part.rewrite};
    });
  }

  /// Returns whether rows were replaced.
  bool write(const Filter& filter, Verification level, std::string_view block) {
    const Chunk one = chunk(filter, level);
    for (int64_t index = 0; const uint8_t letter : as_bytes(block)) {
      if (letter != '.') fetched.push_back({.block_number = 1, .index = index, .input = {letter}});
      ++index;
    }
    return !write(one).rewrite.repaired.empty();
  }

  std::string text(const std::string& sql) {
    return session.run([&](pg::Connection& db) { return db.query(sql).front().text(0); });
  }

  std::string block() {
    return text(R"(SELECT string_agg(coalesce(encode(input, 'escape'), '.'), '' ORDER BY i)
                   FROM generate_series(0, 3) i LEFT JOIN transactions ON transaction_index = i)");
  }

  pg::Session session{pg::fresh_schema()};
  Chain chain{.id = 5, .name = "test"};
  std::vector<Transaction> fetched;  ///< The rows of the next write.
  Filter all;
  Filter first{.addresses = {Address{1}}};
  Filter second{.addresses = {Address{2}}};
};

}  // namespace

TEST_CASE_METHOD(Transactions, "streams that agree on a transaction share its row, and replace nothing") {
  CHECK_FALSE(write(first, checked, "ab.."));
  CHECK_FALSE(write(second, receipts, ".bc."));
  CHECK_FALSE(write(all, bloom, "abcd"));
  CHECK(block() == "abcd");
}

TEST_CASE_METHOD(Transactions, "a stronger transaction replaces a weaker one, and never the reverse") {
  write(first, bloom, "bbb.");
  CHECK(write(second, receipts, "r..."));
  CHECK_FALSE(write(all, checked, "cc.c"));
  CHECK(block() == "rbbc");
}

TEST_CASE_METHOD(Transactions, "a transaction that was wrongly chosen goes with its last chooser") {
  write(first, checked, "abc.");
  write(second, checked, ".bcd");
  CHECK(write(first, receipts, "..c."));
  CHECK(block() == ".bcd");
  CHECK(write(second, receipts, "...d"));
  CHECK(block() == "..cd");
}

TEST_CASE_METHOD(Transactions, "a stream removes the false transactions of those that it contains") {
  write(first, checked, "a..x");
  CHECK(write(all, receipts, "ab.."));
  CHECK(block() == "ab..");
}

TEST_CASE_METHOD(Transactions, "a transaction whose coverage was withdrawn yields to any level") {
  write(first, receipts, "xx..");
  text("DELETE FROM coverage RETURNING task");
  CHECK(write(first, checked, "a..."));
  CHECK(block() == "a...");
}

TEST_CASE_METHOD(Transactions, "only the transactions of fresh blocks are written") {
  const Chunk wide = chunk(all, checked);
  for (BlockNumber number = 1; number <= 5; ++number) fetched.push_back({.block_number = number});
  CHECK(write(wide, {{2, 3}, {5, 9}}).rows == 3);
  CHECK(text("SELECT array_agg(block_number ORDER BY block_number) FROM transactions") == "{2,3,5}");
}

TEST_CASE_METHOD(Transactions, "amounts keep all 256 bits") {
  const Chunk one = chunk(all, checked);
  for (int64_t index = 0; const char* digits : {"0", "270f", "2710", "de0b6b3a7640000"}) {
    const Uint256 value = parse_hex_as<Uint256>(fmt::format("0x{:0>64}", digits)).value();
    fetched.push_back({.block_number = 1, .index = index++, .value = value});
  }
  fetched.push_back(
      {.block_number = 1, .index = 9, .value = *parse_hex_as<Uint256>("0x" + std::string(64, 'f'))});
  write(one);
  CHECK(text("SELECT string_agg(value::text, ' ' ORDER BY transaction_index) FROM transactions") ==
        "0 9999 10000 1000000000000000000 "
        "115792089237316195423570985008687907853269984665640564039457584007913129639935");
}
