#include "survey.hpp"

#include "ethidx/base/keccak.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/store/catalog/contract_facts.hpp"
#include "ethidx/store/catalog/selection.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "ethidx/store/coverage/coverage.hpp"
#include "ethidx/store/write/stored_log.hpp"
#include "proxies/history.hpp"

namespace ethidx::contracts {
namespace {

constexpr double seconds_per_step = 0.5;
constexpr double most_growth = 32;
// A longer list costs more to send than the other contracts' rows cost to read.
constexpr size_t longest_list_surveyed = 1000;

/// Since EIP-7708 this address logs the transfers of ether.
constexpr std::string_view ether_logger = "0xfffffffffffffffffffffffffffffffffffffffe";

std::set<Hash32> topics_of_signatures(std::initializer_list<std::string_view> signatures) {
  std::set<Hash32> topics;
  for (const std::string_view signature : signatures) topics.insert(keccak256(signature));
  return topics;
}

/// Empty if the event is no token's.
std::string_view standard_shown_by(const Hash32& topic, int64_t indexed) {
  static const std::set<Hash32> of_erc1155 =
      topics_of_signatures({"TransferSingle(address,address,address,uint256,uint256)",
                            "TransferBatch(address,address,address,uint256[],uint256[])"});
  static const std::set<Hash32> of_both =
      topics_of_signatures({"Transfer(address,address,uint256)", "Approval(address,address,uint256)"});
  if (of_erc1155.contains(topic)) return "erc1155";
  if (!of_both.contains(topic)) return "";
  return indexed == 2 ? "erc20" : indexed == 3 ? "erc721" : "either";
}

/// Whether pools emit it. Only the contract's own answers show that it is one.
bool suggests_pool(const Hash32& topic) {
  static const std::set<Hash32> topics = topics_of_signatures(
      {"Swap(address,uint256,uint256,uint256,uint256,address)", "Sync(uint112,uint112)",
       "Mint(address,uint256,uint256)", "Burn(address,uint256,uint256,address)",
       "Swap(address,address,int256,int256,uint160,uint128,int24)",
       "Swap(address,address,int256,int256,uint160,uint128,int24,uint128,uint128)",
       "Swap(address,address,int256,int256,uint160,uint128,int24,uint24,uint24)", "Initialize(uint160,int24)",
       "Mint(address,address,int24,int24,uint128,uint256,uint256)",
       "Burn(address,int24,int24,uint128,uint256,uint256)",
       "Swap(address,address,uint256,uint256,uint256,uint256)", "Sync(uint256,uint256)"});
  return topics.contains(topic);
}

/// Parallel arrays for `unnest`, with an element for each contract, topic and number of topics.
struct Sightings {
  explicit Sightings(const pg::Result& rows) {
    for (const pg::Row& row : rows) {
      const Hash32 topic = row.is_null(1) ? Hash32{} : row.hex<Hash32>(1);
      addresses.push_back(row.text(0));
      standards.emplace_back(row.view(0) == ether_logger ? "" : standard_shown_by(topic, row.integer(2)));
      pools.push_back(suggests_pool(topic) ? 1 : 0);
      upgrades.push_back(std::ranges::count(upgrade_topics(), topic) > 0 ? 1 : 0);
      firsts.push_back(row.integer(3));
      lasts.push_back(row.integer(4));
      undecoded.push_back(row.integer(5));
    }
  }

  std::vector<std::string> addresses;
  std::vector<std::string> standards;
  std::vector<int> pools;
  std::vector<int> upgrades;
  std::vector<int64_t> firsts;
  std::vector<int64_t> lasts;
  std::vector<int64_t> undecoded;
};

// Of the standards that one contract's events suggest, the greatest in the alphabet is the surest.
void store_sightings(pg::Connection& db, ChainId chain_id, const Sightings& seen) {
  db.query(R"(
      INSERT INTO seen_contracts AS old
        (chain_id, address, first_block, last_block, standard, is_pool, metadata_due, undecoded, upgrade_seen)
      SELECT $1, address, min(first), max(last), nullif(max(standard COLLATE "C"), ''), bool_or(pool),
             bool_or(pool OR standard <> ''), sum(undecoded), bool_or(upgrade)
      FROM unnest($2::text[], $3::text[], $4::boolean[], $5::boolean[], $6::bigint[], $7::bigint[], $8::bigint[])
        AS seen (address, standard, pool, upgrade, first, last, undecoded)
      GROUP BY address ORDER BY address
      ON CONFLICT (chain_id, address) DO UPDATE
      SET first_block = least(old.first_block, excluded.first_block),
          last_block = greatest(old.last_block, excluded.last_block),
          standard = greatest(old.standard COLLATE "C", excluded.standard), is_pool = old.is_pool OR excluded.is_pool,
          metadata_due = old.metadata_due OR excluded.is_pool > old.is_pool
                         OR coalesce(excluded.standard, '') COLLATE "C" > coalesce(old.standard, ''),
          undecoded = old.undecoded + excluded.undecoded, history_due = true,
          upgrade_seen = old.upgrade_seen OR excluded.upgrade_seen)",
           chain_id, seen.addresses, seen.standards, seen.pools, seen.upgrades, seen.firsts, seen.lasts,
           seen.undecoded);
}

void store_announcements(pg::Connection& db, ChainId chain_id, const pg::Result& logs) {
  for (const pg::Row& row : logs) {
    const LogBody log = store::body_in(row, 2);
    const std::set<Address> named = announced_implementations(log);
    db.defer(R"(INSERT INTO proxy_readings VALUES ($1, $2, $3, $4, $5)
                ON CONFLICT (chain_id, address, block_number, log_index) DO UPDATE SET implementations = $5)",
             chain_id, log.address, row.integer(0), row.integer(1), std::vector(named.begin(), named.end()));
  }
}

std::map<StreamId, RangeSet> unsurveyed_blocks(pg::Connection& db, std::span<const WatchedStream> streams) {
  std::vector<StreamId> ids;
  std::vector<pg::Argument> wanted;
  for (const WatchedStream& watched : streams) {
    ids.push_back(watched.stream->id);
    wanted.push_back(store::multirange(watched.blocks));
  }
  std::map<StreamId, RangeSet> left;
  for (const pg::Row& row : db.query(R"(
      SELECT id, lower(part), upper(part) - 1
      FROM unnest($1::integer[], $2::int8multirange[]) AS own (id, wanted) LEFT JOIN surveyed_ranges done ON stream_id = id,
      LATERAL (SELECT wanted - coalesce(done.blocks, '{}')) AS w (rest),
      unnest(rest * (SELECT range_agg(c.blocks) FROM stream_coverage c
                     WHERE c.stream_id = id AND task = 'events' AND c.blocks && range_merge(rest))) AS part)",
                                     ids, wanted))
    left[row.integer(0)].add(BlockRange{row.integer(1), row.integer(2)});
  return left;
}

std::string rows_to_survey(std::span<const WatchedStream> streams, const std::map<StreamId, RangeSet>& left,
                           BlockRange window) {
  std::vector<std::string> selected;
  for (const WatchedStream& watched : streams) {
    const Stream& stream = *watched.stream;
    if (!left.contains(stream.id) || !left.at(stream.id).overlaps(window)) continue;
    selected.push_back(
        store::selected_events({stream.chain_id, TaskCode::events,
                                stream.filter.without_lists_over(longest_list_surveyed), stream.factory_id},
                               window));
  }
  return fmt::format("FROM events WHERE chain_id = {} AND block_number BETWEEN {} AND {} AND (({}))",
                     streams.front().stream->chain_id, window.from, window.to, join(selected, ") OR ("));
}

}  // namespace

bool Survey::step(std::span<const WatchedStream> streams) {
  int64_t rollback = 0;
  const std::map<StreamId, RangeSet> left = session_.run([&](pg::Connection& db) {
    rollback = store::last_rollback(db, chain_id_);
    return unsurveyed_blocks(db, streams);
  });
  RangeSet of_any;
  for (const auto& [id, blocks] : left) of_any.add(blocks);
  if (of_any.empty()) return false;
  const BlockRange window = of_any.first_within(all_blocks).value().first(window_);
  const std::string rows = rows_to_survey(streams, left, window);

  // No lock is held while the events are read, so a reorg does not wait for that.
  const Instant began = Clock::now();
  pg::Result announcements(nullptr);
  const Sightings seen = session_.transaction([&](pg::Connection& db) {
    db.script(
        "SET LOCAL work_mem = '64MB'; SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL jit = off");
    Sightings found(db.query(fmt::format(
        R"(SELECT contract_address, event_signature, num_nonnulls(topic_1, topic_2, topic_3), min(block_number),
                  max(block_number), count(*) FILTER (WHERE decoding IN ('none', 'guessed'))
           {} GROUP BY 1, 2, 3)",
        rows)));
    if (std::ranges::count(found.upgrades, 1) > 0) {
      announcements =
          db.query(fmt::format("SELECT block_number, log_index, {} {} AND event_signature = ANY ($1)",
                               store::body_columns, rows),
                   upgrade_topics());
    }
    return found;
  });
  const double growth = std::min(most_growth, seconds_per_step / to_seconds(Clock::now() - began));
  if (window.size() == window_ || growth < 1)
    window_ = std::min(max_block, 1 + static_cast<int64_t>(growth * static_cast<double>(window.size())));

  session_.transaction([&](pg::Connection& db) {
    db.script("SET LOCAL synchronous_commit = off");
    store::lock_blocks(db, chain_id_, {});
    if (store::last_rollback(db, chain_id_) != rollback) return;
    if (!seen.addresses.empty()) store_sightings(db, chain_id_, seen);
    store_announcements(db, chain_id_, announcements);
    for (const auto& [id, blocks] : left) {
      db.defer(R"(INSERT INTO surveyed_ranges AS old VALUES ($1, $2)
                  ON CONFLICT (stream_id) DO UPDATE SET blocks = old.blocks + excluded.blocks)",
               id, store::multirange(blocks.within({window})));
    }
  });
  return true;
}

}  // namespace ethidx::contracts
