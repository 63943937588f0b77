#include "ethidx/store/catalog/factories.hpp"

#include <fmt/format.h>
#include <boost/json.hpp>
#include "ethidx/base/text.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "ethidx/store/coverage/coverage.hpp"

namespace ethidx::store {
namespace {

// Selects the children that factory $1 of chain $2 announces in blocks $3 to $4.
constexpr std::string_view announced = R"(
    SELECT '0x' || right(named, 40) AS address, min(e.block_number) AS block_number
    FROM factories f,
         jsonb_to_recordset(f.announcements) AS a (topic text, topics integer, word integer, "then" integer[]), events e,
         LATERAL (SELECT coalesce((ARRAY[e.topic_1, e.topic_2, e.topic_3])[a.word + 1],
                    CASE WHEN a."then" IS NOT NULL
                         THEN coalesce(announced_word(e.data, (a.word - a.topics + 1) || a."then"), '') END,
                    '0x' || encode(substring(e.data FROM 32 * (a.word - a.topics + 1) + 1 FOR 32), 'hex'))) AS w (named)
    WHERE f.id = $1 AND e.chain_id = $2 AND e.block_number BETWEEN $3 AND $4
      AND e.contract_address = ANY ((SELECT addresses FROM factories WHERE id = $1)::text[])
      AND e.event_signature = a.topic AND 1 + num_nonnulls(e.topic_1, e.topic_2, e.topic_3) = a.topics
      AND length(named) = 66 AND starts_with(named, '0x' || repeat('0', 24))
    GROUP BY 1)";

std::string json_of(const std::vector<Announcement>& announcements) {
  boost::json::array objects;
  for (const Announcement& one : announcements) {
    boost::json::object object{{"topic", to_hex(one.topic)}, {"topics", one.topic_count}, {"word", one.word}};
    if (!one.then.empty()) object["then"] = boost::json::array(one.then.begin(), one.then.end());
    objects.emplace_back(std::move(object));
  }
  return boost::json::serialize(objects);
}

ChildList children_in(const pg::Result& result) {
  ChildList children;
  children.reserve(result.size());
  for (const pg::Row& row : result) children.emplace_back(row.hex<Address>(0), row.integer(1));
  return children;
}

void rewind(pg::Connection& db, FactoryId id, BlockNumber from) {
  db.query(
      R"(UPDATE factories SET read_to = greatest(from_block, $2) - 1, revision = revision + 1,
                              rewound_from = ($2 || rewound_from)[1:100] WHERE id = $1)",
      id, from);
  db.query(
      R"(WITH taken AS (DELETE FROM factory_children WHERE factory_id = $1 AND block_number >= $2 RETURNING *)
              INSERT INTO former_children SELECT factory_id, address FROM taken ON CONFLICT DO NOTHING)",
      id, from);
  db.query(
      R"(DELETE FROM coverage USING streams s WHERE s.id = stream_id AND s.factory_id = $1 AND from_block >= $2)",
      id, from);
  db.query(R"(UPDATE coverage SET to_block = $2 - 1::bigint FROM streams s
              WHERE s.id = stream_id AND s.factory_id = $1 AND to_block >= $2)",
           id, from);
}

std::optional<BlockNumber> first_change(pg::Connection& db, FactoryId id, ChainId chain_id,
                                        BlockRange blocks) {
  static const std::string sql = fmt::format(R"(
      WITH now AS ({})
      SELECT min(block_number) FROM (
        SELECT block_number FROM now WHERE NOT EXISTS (
          SELECT FROM factory_children c WHERE factory_id = $1 AND c.address = now.address AND c.block_number <= now.block_number)
        UNION ALL
        SELECT block_number FROM (
          SELECT address, block_number FROM factory_children WHERE factory_id = $1 AND block_number BETWEEN $3 AND $4
            AND NOT (SELECT removed_blocks(parent_id, 'events') FROM factories WHERE id = $1) @> block_number
          EXCEPT SELECT address, block_number FROM now) AS gone) AS changed)",
                                             announced);
  return db.query(sql, id, chain_id, blocks.from, blocks.to).front().optional_integer(0);
}

}  // namespace

FactoryId register_factory(pg::Connection& db, const Stream& parent, const FactoryRule& rule,
                           BlockNumber from) {
  lock_bookkeeping(db, parent.chain_id);
  return db
      .query(
          R"(WITH old AS (SELECT id FROM factories WHERE parent_id = $2 AND announcements = $4 AND from_block = $5),
                new AS (INSERT INTO factories (chain_id, parent_id, addresses, announcements, from_block, read_to)
                        SELECT $1, $2, $3, $4, $5, $5 - 1 WHERE NOT EXISTS (SELECT FROM old) RETURNING id)
                TABLE old UNION ALL TABLE new)",
          parent.chain_id, parent.id, std::vector(rule.addresses.begin(), rule.addresses.end()),
          json_of(rule.announcements), from)
      .front()
      .integer(0);
}

std::optional<BlockNumber> earliest_factory_start(pg::Connection& db, ChainId chain_id,
                                                  const FactoryRule& rule) {
  return db
      .query(
          "SELECT min(from_block) FROM factories WHERE chain_id = $1 AND addresses = $2 AND announcements = "
          "$3",
          chain_id, std::vector(rule.addresses.begin(), rule.addresses.end()), json_of(rule.announcements))
      .front()
      .optional_integer(0);
}

Children factory_state(pg::Connection& db, FactoryId id) {
  const pg::Result stored = db.query("SELECT read_to, revision FROM factories WHERE id = $1", id);
  Children state;
  state.read_to = stored.front().integer(0);
  state.revision = stored.front().integer(1);
  return state;
}

bool read_announcements(pg::Connection& db, const Chain& chain, FactoryId id, Verification least) {
  const Children before = factory_state(db, id);
  const StreamId parent = db.query("SELECT parent_id FROM factories WHERE id = $1", id).front().integer(0);
  const BlockRange step{before.read_to + 1, before.read_to + chain.partition_blocks};
  const auto unbroken = [&](BlockRange blocks) {
    const auto first = covered_blocks(db, parent, TaskCode::events, blocks, least).first_within(blocks);
    return first && first->from == blocks.from ? *first : BlockRange{};
  };
  const BlockRange blocks = unbroken(step);
  if (blocks.empty()) return false;

  // With the blocks locked, a writer that changes them later sees how far they were read.
  lock_blocks(db, chain.id, {blocks});
  if (unbroken(blocks) != blocks) return true;
  db.query(fmt::format("INSERT INTO factory_children SELECT $1, * FROM ({}) AS found ON CONFLICT DO NOTHING",
                       announced),
           id, chain.id, blocks.from, blocks.to);
  lock_bookkeeping(db, chain.id);
  if (db.query("UPDATE factories SET read_to = $2 WHERE id = $1 AND read_to = $3 AND revision = $4", id,
               blocks.to, before.read_to, before.revision)
          .affected() == 1) {
    return blocks == step;
  }
  db.script("ROLLBACK AND CHAIN");
  return true;
}

Children load_children(pg::Connection& db, FactoryId id, Children known) {
  for (Children stored = factory_state(db, id);
       stored.revision != known.revision || stored.read_to != known.read_to; stored = factory_state(db, id)) {
    if (stored.revision != known.revision) known = {};
    known.add(
        children_in(db.query("SELECT address, block_number FROM factory_children WHERE factory_id = $1 AND "
                             "block_number BETWEEN $2 AND $3",
                             id, known.read_to + 1, stored.read_to)));
    known.read_to = stored.read_to;
    known.revision = stored.revision;
  }
  return known;
}

Children load_children_among(pg::Connection& db, FactoryId id, const std::set<Address>& addresses) {
  Children children;
  children.add(children_in(db.query(
      "SELECT address, block_number FROM factory_children WHERE factory_id = $1 AND address = ANY ($2)", id,
      std::vector(addresses.begin(), addresses.end()))));
  return children;
}

bool children_stand(pg::Connection& db, FactoryId id, int64_t revision, BlockNumber block) {
  // A reorg at the head must not void the fetches of a backfill far below it.
  return revision >= 0 && !db.query(R"(SELECT FROM factories WHERE id = $1 AND read_to >= $3
                                       AND revision - $2 <= cardinality(rewound_from)
                                       AND $3 < ALL (rewound_from[1:(revision - $2)::integer]))",
                                    id, revision, block)
                               .empty();
}

void recheck_factories(pg::Connection& db, const Stream& writer, BlockRange blocks) {
  for (const pg::Row& row : db.query(R"(
           SELECT f.id, from_block, read_to FROM factories f LEFT JOIN streams w ON w.id = $2
           WHERE f.chain_id = $1 AND from_block <= $4 AND read_to >= $3
             AND f.id IS DISTINCT FROM w.factory_id AND (w.addresses IS NULL OR w.addresses && f.addresses))",
                                     writer.chain_id, writer.id, blocks.from, blocks.to)) {
    const BlockRange read = blocks.within({row.integer(1), row.integer(2)});
    if (const auto changed = first_change(db, row.integer(0), writer.chain_id, read))
      rewind(db, row.integer(0), *changed);
  }
}

void rewind_factories(pg::Connection& db, ChainId chain_id, BlockNumber from) {
  for (const pg::Row& row :
       db.query("SELECT id FROM factories WHERE chain_id = $1 AND read_to >= $2", chain_id, from))
    rewind(db, row.integer(0), from);
}

}  // namespace ethidx::store
