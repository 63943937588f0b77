#include "ethidx/store/catalog/streams.hpp"

#include "ethidx/store/coverage/coverage.hpp"

namespace ethidx::store {
namespace {

template <class Set>
std::optional<std::vector<typename Set::value_type>> list_or_any(const Set& values) {
  if (values.empty()) return std::nullopt;
  return std::vector(values.begin(), values.end());
}

template <class Value>
void read_list(const pg::Row& row, int column, SharedSet<Value>& values) {
  for (const std::string& text : row.lines(column)) values.insert(pg::Row::parse_stored_hex<Value>(text));
}

constexpr std::string_view select_streams = R"(
    SELECT id, chain_id, name, factory_id, array_to_string(addresses, E'\n'),
           array_to_string(topics_0, E'\n'), array_to_string(topics_1, E'\n'),
           array_to_string(topics_2, E'\n'), array_to_string(topics_3, E'\n'),
           array_to_string(move_types, E'\n'), array_to_string(move_addresses, E'\n'), handle_account, handle_struct,
           handle_field, handle_address, handle_creation_number, first_sequence_number,
           array_to_string(accounts, E'\n'), only_sent
    FROM streams)";

MoveFilter read_move_filter(const pg::Row& row, int first) {
  const std::vector<std::string> types = row.lines(first);
  const std::vector<std::string> addresses = row.lines(first + 1);
  MoveFilter filter{{types.begin(), types.end()}, {addresses.begin(), addresses.end()}};
  if (row.is_null(first + 2)) return filter;
  filter.handle = {row.text(first + 2),
                   row.text(first + 3),
                   row.text(first + 4),
                   {row.text(first + 5), row.integer(first + 6)},
                   row.integer(first + 7)};
  return filter;
}

Stream read_stream(const pg::Row& row) {
  Stream stream{row.integer(0), row.integer(1), row.text(2), {}, row.optional_integer(3)};
  int column = 4;
  read_list(row, column, stream.filter.addresses);
  for (auto& alternatives : stream.filter.topics) read_list(row, ++column, alternatives);
  stream.filter.move = read_move_filter(row, column + 1);
  constexpr int move_columns = 8;
  read_list(row, column + 1 + move_columns, stream.filter.accounts);
  stream.filter.only_sent = row.boolean(column + 2 + move_columns);
  return stream;
}

Stream stored_under_its_name(pg::Connection& db, const Stream& stream) {
  const Filter& filter = stream.filter;
  const Handle handle = filter.move.handle.value_or(Handle{});
  const auto if_handle = [&](const auto& value) {
    return stream.is_handle() ? pg::to_argument(value) : std::nullopt;
  };
  db.query(
      R"(INSERT INTO streams (chain_id, name, addresses, topics_0, topics_1, topics_2, topics_3, factory_id,
                              move_types, move_addresses, handle_account, handle_struct, handle_field,
                              handle_address, handle_creation_number, first_sequence_number, accounts, only_sent)
              SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18
              WHERE NOT EXISTS (SELECT FROM streams WHERE chain_id = $1 AND name = $2) ON CONFLICT DO NOTHING)",
      stream.chain_id, stream.name, list_or_any(filter.addresses), list_or_any(filter.topics[0]),
      list_or_any(filter.topics[1]), list_or_any(filter.topics[2]), list_or_any(filter.topics[3]),
      stream.factory_id, list_or_any(filter.move.types), list_or_any(filter.move.addresses),
      if_handle(handle.account), if_handle(handle.resource), if_handle(handle.field),
      if_handle(handle.id.address), if_handle(handle.id.creation_number),
      if_handle(handle.first_sequence_number), list_or_any(filter.accounts), filter.only_sent);
  return read_stream(db.query(fmt::format("{} WHERE chain_id = $1 AND name = $2", select_streams),
                              stream.chain_id, stream.name)
                         .front());
}

void retire(pg::Connection& db, StreamId stream_id) {
  db.query("UPDATE streams SET name = name || '@' || id, retired = true WHERE id = $1 AND NOT retired",
           stream_id);
  db.query("DELETE FROM wanted_ranges WHERE stream_id = $1", stream_id);
  db.query("DELETE FROM dead_tasks WHERE stream_id = $1", stream_id);
}

}  // namespace

StreamId register_stream(pg::Connection& db, const Stream& stream, IfEdited if_edited) {
  const Stream stored = stored_under_its_name(db, stream);
  if (stored.filter == stream.filter && stored.factory_id == stream.factory_id) return stored.id;
  if (if_edited == IfEdited::refuse) {
    throw UsageError("the stream '{}' is stored with another filter; give this one a new name with --stream",
                     stream.name);
  }
  retire(db, stored.id);
  return register_stream(db, stream);
}

void add_wanted(pg::Connection& db, StreamId stream_id, TaskCode task, BlockRange blocks) {
  follow_wanted(db, stream_id, task, blocks, max_block);
}

// Without the lock, a stream that is being retired could get back the blocks that it has just been rid of.
void follow_wanted(pg::Connection& db, StreamId stream_id, TaskCode task, BlockRange blocks,
                   BlockNumber head) {
  db.query(R"(INSERT INTO wanted_ranges AS old
              SELECT id, $5, int8multirange(int8range($2, $3) * int8range(0, $4::bigint + 1)) FROM streams
              WHERE id = $1 AND NOT retired FOR NO KEY UPDATE
              ON CONFLICT (stream_id, task) DO UPDATE
              SET blocks = old.blocks * int8multirange(int8range(0, $4 + 1)) + excluded.blocks
              WHERE old.blocks <> old.blocks * int8multirange(int8range(0, $4 + 1)) + excluded.blocks)",
           stream_id, blocks.from, blocks.from + blocks.size(), head, to_string(task));
}

void forget_wanted(pg::Connection& db, ChainId chain_id, BlockNumber from) {
  db.query(R"(UPDATE wanted_ranges SET blocks = blocks * int8multirange(int8range(0, $2))
              FROM streams s WHERE s.id = stream_id AND s.chain_id = $1)",
           chain_id, from);
}

RangeSet wanted_blocks(pg::Connection& db, ChainId chain_id, TaskCode task) {
  return ranges_in(db.query(R"(SELECT lower(part), upper(part) - 1
                               FROM stream_tasks t JOIN streams s ON s.id = t.stream_id, unnest(t.wanted) AS part
                               WHERE s.chain_id = $1 AND t.task = $2)",
                            chain_id, to_string(task)));
}

Stream load_stream(pg::Connection& db, StreamId stream_id) {
  return read_stream(db.query(fmt::format("{} WHERE id = $1", select_streams), stream_id).front());
}

std::vector<Stream> load_streams(pg::Connection& db, ChainId chain_id) {
  std::vector<Stream> streams;
  for (const pg::Row& row :
       db.query(fmt::format("{} WHERE chain_id = $1 ORDER BY id", select_streams), chain_id))
    streams.push_back(read_stream(row));
  return streams;
}

std::optional<BlockNumber> remembered_start(pg::Connection& db, ChainId chain_id, const std::string& stream,
                                            const std::string& expression) {
  const pg::Result found =
      db.query("SELECT start_block FROM streams WHERE chain_id = $1 AND name = $2 AND start_expression = $3",
               chain_id, stream, expression);
  return found.empty() ? std::nullopt : found.front().optional_integer(0);
}

void remember_start(pg::Connection& db, StreamId stream_id, const std::string& expression,
                    BlockNumber block) {
  db.query("UPDATE streams SET start_expression = $2, start_block = $3 WHERE id = $1", stream_id, expression,
           block);
}

void forget_starts(pg::Connection& db, ChainId chain_id, BlockNumber from) {
  db.query(
      "UPDATE streams SET start_expression = NULL, start_block = NULL WHERE chain_id = $1 AND start_block >= "
      "$2",
      chain_id, from);
}

// PostgreSQL would fetch a long array and read through it for each row, so those are looked up in a table.
std::string matches_stream(std::string_view events, std::string_view streams) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> lists{
      {{"addresses", "contract_address"},
       {"topics_0", "event_signature"},
       {"topics_1", "topic_1"},
       {"topics_2", "topic_2"},
       {"topics_3", "topic_3"}}};
  std::string sql;
  for (const auto& [list, column] : lists) {
    sql += fmt::format(
        R"(({1}.{2} IS NULL OR CASE WHEN pg_column_size({1}.{2}) < 1000 THEN {0}.{3} = ANY ({1}.{2})
                                                   ELSE stream_lists({1}.id, '{2}', {0}.{3}) END) AND )",
        events, streams, list, column);
  }
  sql += fmt::format(R"(({1}.accounts IS NULL OR stream_involves({1}.id, ARRAY[
                          {0}.contract_address, {0}.event_signature, {0}.topic_1, {0}.topic_2, {0}.topic_3])) AND )",
                     events, streams);
  return sql + fmt::format(R"(({1}.factory_id IS NULL OR EXISTS (
                          SELECT FROM factory_children child WHERE child.factory_id = {1}.factory_id
                            AND child.address = {0}.contract_address AND child.block_number <= {0}.block_number)))",
                           events, streams);
}

}  // namespace ethidx::store
