#include "chain_answers.hpp"

#include <unordered_map>

#include "ethidx/base/keccak.hpp"
#include "ethidx/store/catalog/contract_facts.hpp"
#include "ethidx/store/coordination/locks.hpp"

namespace ethidx::projection {
namespace {

constexpr int tries_for_headers = 8;

Hash32 digest_of(const StateQuery& call) {
  Bytes all(call.at.hash.value().begin(), call.at.hash.value().end());
  all.insert(all.end(), call.address.begin(), call.address.end());
  all.insert(all.end(), call.input.begin(), call.input.end());
  return keccak256(all);
}

std::string bytea_of(ByteView bytes) {
  return "\\" + to_hex(bytes).substr(1);
}

}  // namespace

StateReader& ChainAnswers::endpoints(BlockNumber needed_for) const {
  if (state_ != nullptr) return *state_;
  throw Unanswered(
      "it must ask the chain about block {}, and this command asks no endpoint; a run of the projection does",
      needed_for);
}

std::vector<StateAnswer> ChainAnswers::call(std::span<const StateQuery> calls) {
  if (calls.empty()) return {};
  std::vector<Hash32> digests;
  std::ranges::transform(calls, std::back_inserter(digests), digest_of);
  const auto [oldest, newest] =
      std::ranges::minmax_element(calls, {}, [](const StateQuery& one) { return one.at.block; });
  std::unordered_map<Hash32, StateAnswer, BytesHash> answers;
  for (const pg::Row& row :
       session_.run([&, from = oldest->at.block, to = newest->at.block](pg::Connection& db) {
         return db.query(
             R"(SELECT '0x' || encode(digest, 'hex'), '0x' || encode(output, 'hex') FROM contract_calls
                            WHERE chain_id = $1 AND block_number BETWEEN $2 AND $3)",
             chain_id_, from, to);
       }))
    answers[row.hex<Hash32>(0)] = row.is_null(1) ? std::nullopt : parse_hex(row.view(1));

  std::vector<StateQuery> unasked;
  std::vector<Hash32> their_digests;
  for (size_t i = 0; i < calls.size(); ++i) {
    if (!answers.try_emplace(digests[i]).second) continue;
    unasked.push_back(calls[i]);
    their_digests.push_back(digests[i]);
  }
  const auto take = [&](StateReader::Answers& some) {
    keep(unasked, their_digests, some);
    for (auto& [index, answer] : some) answers[their_digests[index]] = std::move(answer);
  };
  if (!unasked.empty()) endpoints(unasked.front().at.block).read_each(unasked, take, stop_);

  std::vector<StateAnswer> in_order;
  in_order.reserve(calls.size());
  for (const Hash32& digest : digests) in_order.push_back(answers[digest]);
  return in_order;
}

// The commit of the state that is made from them brings these to the disk too.
void ChainAnswers::keep(std::span<const StateQuery> calls, std::span<const Hash32> digests,
                        const StateReader::Answers& answers) {
  std::vector<BlockNumber> blocks;
  std::vector<Hash32> hashes;
  std::vector<Address> contracts;
  std::vector<std::string> inputs;
  std::vector<std::optional<std::string>> outputs;
  std::vector<std::string> keys;
  for (const auto& [index, answer] : answers) {
    blocks.push_back(calls[index].at.block);
    hashes.push_back(calls[index].at.hash.value());
    contracts.push_back(calls[index].address);
    inputs.push_back(bytea_of(calls[index].input));
    outputs.push_back(answer ? std::optional(bytea_of(*answer)) : std::nullopt);
    keys.push_back(bytea_of(digests[index]));
  }
  session_.transaction([&](pg::Connection& db) {
    db.defer("SET LOCAL synchronous_commit = off");
    db.defer(R"(INSERT INTO contract_calls
                SELECT $1, * FROM unnest($2::bigint[], $3::text[], $4::text[], $5::bytea[], $6::bytea[], $7::bytea[])
                ORDER BY 2, 7 ON CONFLICT DO NOTHING)",
             chain_id_, blocks, hashes, contracts, inputs, outputs, keys);
  });
}

KnownHeaders ChainAnswers::known_headers(BlockRange heights) {
  KnownHeaders known;
  for (const pg::Row& row : session_.run([&](pg::Connection& db) {
         return db.query(R"(
             SELECT block_number, block_hash, extract(epoch FROM block_timestamp)::bigint FROM block_times
             WHERE chain_id = $1 AND block_number BETWEEN
               coalesce((SELECT max(block_number) FROM block_times WHERE chain_id = $1 AND block_number <= $2), $2) AND
               coalesce((SELECT min(block_number) FROM block_times WHERE chain_id = $1 AND block_number >= $3), $3))",
                         chain_id_, heights.from, heights.to);
       }))
    known[row.integer(0)] = {row.integer(0), row.hex<Hash32>(1), {}, row.integer(2)};
  return known;
}

// A header that is not final is kept only if it is of the stored branch. A reorg then removes it with its
// block.
void ChainAnswers::read_headers(const RangeSet& heights, KnownHeaders& known) {
  for (int tries = 0; tries < tries_for_headers; ++tries) {
    const int64_t rollback =
        session_.run([&](pg::Connection& db) { return store::last_rollback(db, chain_id_); });
    const std::vector<BlockRef> headers = endpoints(heights.span().from).headers(heights, stop_);
    std::vector<BlockNumber> numbers;
    std::vector<Hash32> hashes;
    std::vector<int64_t> times;
    for (const BlockRef& header : headers) {
      numbers.push_back(header.number);
      hashes.push_back(header.hash);
      times.push_back(header.timestamp_s);
    }
    const bool is_kept = session_.transaction([&](pg::Connection& db) {
      db.script("SET LOCAL synchronous_commit = off");
      store::lock_blocks(db, chain_id_, {});
      const pg::Result others = db.query(R"(
          SELECT FROM unnest($2::bigint[], $3::text[]) AS given (number, hash)
          JOIN unfinalized_blocks ON chain_id = $1 AND block_number = number AND block_hash <> hash)",
                                         chain_id_, numbers, hashes);
      if (!others.empty() || store::last_rollback(db, chain_id_) != rollback) return false;
      db.query(R"(INSERT INTO block_times SELECT $1, number, hash, to_timestamp(seconds)
                  FROM unnest($2::bigint[], $3::text[], $4::bigint[]) AS given (number, hash, seconds) ON CONFLICT DO NOTHING)",
               chain_id_, numbers, hashes, times);
      return true;
    });
    if (is_kept) {
      for (const BlockRef& header : headers) known[header.number] = header;
      return;
    }
    if (!sleep_for(backoff(100ms, tries, 5s), stop_)) throw Cancelled();
  }
  throw Unanswered("the endpoints give other blocks than those stored at {}; run the same command again",
                   to_string(heights.span()));
}

}  // namespace ethidx::projection
