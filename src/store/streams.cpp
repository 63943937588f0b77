#include "ethidx/store/streams.hpp"

namespace ethidx::store {
namespace {

template <class Value>
std::optional<std::vector<Value>> list_or_any(const std::set<Value>& values) {
  if (values.empty()) return std::nullopt;
  return std::vector(values.begin(), values.end());
}

template <class Value>
void read_list(const Row& row, int column, std::set<Value>& values) {
  for (const std::string& text : row.lines(column)) values.insert(Row::parse_stored_hex<Value>(text));
}

Chain read_chain(const Row& row) {
  Chain chain = chain_with_id(row.integer(0));
  chain.name = row.text(1);
  chain.partition_blocks = row.integer(2);
  return chain;
}

}  // namespace

Chain register_chain(Connection& db, const Chain& chain) {
  // A name made up from the id never replaces one that the user gave.
  const bool named = chain.name != chain_with_id(chain.id).name;
  return read_chain(
      db.query(R"(INSERT INTO chains (chain_id, name, kind, partition_blocks) VALUES ($1, $2, 'evm', $3)
                                ON CONFLICT (chain_id) DO UPDATE SET name = CASE WHEN $4 THEN $2 ELSE chains.name END
                                RETURNING chain_id, name, partition_blocks)",
               chain.id, chain.name, chain.partition_blocks, named)
          .front());
}

std::vector<Chain> stored_chains(Connection& db) {
  std::vector<Chain> chains;
  for (const Row& row : db.query("SELECT chain_id, name, partition_blocks FROM chains ORDER BY 1")) {
    chains.push_back(read_chain(row));
  }
  return chains;
}

void record_head(Connection& db, ChainId chain_id, BlockNumber head, BlockNumber finalized) {
  db.query(
      "UPDATE chains SET head_block = $2, finalized_block = nullif(greatest($3::bigint, -1), -1) WHERE "
      "chain_id = $1",
      chain_id, head, finalized);
}

StreamId register_stream(Connection& db, const Stream& stream) {
  const Filter& filter = stream.filter;
  db.query(R"(INSERT INTO streams (chain_id, name, addresses, topics_0, topics_1, topics_2, topics_3)
              SELECT $1, $2, $3, $4, $5, $6, $7 WHERE NOT EXISTS (SELECT FROM streams WHERE chain_id = $1 AND name = $2)
              ON CONFLICT DO NOTHING)",
           stream.chain_id, stream.name, list_or_any(filter.addresses), list_or_any(filter.topics[0]),
           list_or_any(filter.topics[1]), list_or_any(filter.topics[2]), list_or_any(filter.topics[3]));
  const StreamId id =
      db.query("SELECT id FROM streams WHERE chain_id = $1 AND name = $2", stream.chain_id, stream.name)
          .front()
          .integer(0);
  if (load_stream(db, id).filter != filter) {
    throw UsageError("the stream '{}' is stored with another filter; give this one a new name with --stream",
                     stream.name);
  }
  return id;
}

void add_wanted(Connection& db, StreamId stream_id, BlockRange blocks) {
  db.query("UPDATE streams SET wanted = wanted + int8multirange(int8range($2, $3, '[]')) WHERE id = $1",
           stream_id, blocks.from, blocks.to);
}

Stream load_stream(Connection& db, StreamId stream_id) {
  const Result result = db.query(R"(SELECT chain_id, name, array_to_string(addresses, E'\n'),
                                           array_to_string(topics_0, E'\n'), array_to_string(topics_1, E'\n'),
                                           array_to_string(topics_2, E'\n'), array_to_string(topics_3, E'\n')
                                    FROM streams WHERE id = $1)",
                                 stream_id);
  const Row& row = result.front();
  Stream stream{stream_id, row.integer(0), row.text(1), {}};
  int column = 2;
  read_list(row, column, stream.filter.addresses);
  for (auto& alternatives : stream.filter.topics) read_list(row, ++column, alternatives);
  return stream;
}

std::string matches_stream(std::string_view events, std::string_view streams) {
  return fmt::format(R"(({1}.addresses IS NULL OR {0}.contract_address = ANY ({1}.addresses))
                        AND ({1}.topics_0 IS NULL OR {0}.event_signature = ANY ({1}.topics_0))
                        AND ({1}.topics_1 IS NULL OR {0}.topic_1 = ANY ({1}.topics_1))
                        AND ({1}.topics_2 IS NULL OR {0}.topic_2 = ANY ({1}.topics_2))
                        AND ({1}.topics_3 IS NULL OR {0}.topic_3 = ANY ({1}.topics_3)))",
                     events, streams);
}

}  // namespace ethidx::store
