#include "ethidx/datasets/audit.hpp"

#include "changed_events.hpp"
#include "ethidx/store/catalog/backlog.hpp"
#include "ethidx/store/catalog/factories.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "ethidx/store/coverage/changes.hpp"
#include "ethidx/store/coverage/suspects.hpp"
#include "ethidx/store/coverage/unfinalized.hpp"
#include "ethidx/store/write/decoded_columns.hpp"
#include "event_rows.hpp"

namespace ethidx::datasets {
namespace {

constexpr std::string_view event_key = "block_number, transaction_index, log_index";

// A row that is undecoded, or decoded by another declaration of its topic, is only older and not altered.
void find_faults(pg::Connection& db, const store::Chunk& chunk, Findings& findings) {
  std::vector<std::string_view> pieces;
  findings.compared_logs =
      store::rows_of<EventRows>(chunk).select([](BlockNumber, const LogBody&) { return true; }, pieces);
  db.script("CREATE TEMPORARY TABLE truth (LIKE events) ON COMMIT DROP");
  db.copy(fmt::format("truth ({})", EventRows::columns()), pieces);
  db.query(
      fmt::format(R"(
      CREATE TEMPORARY TABLE faults ON COMMIT DROP AS
      SELECT {0}, t.chain_id IS NOT NULL AS is_true, e.chain_id IS NOT NULL AS is_stored
      FROM truth t FULL JOIN (SELECT * FROM events WHERE chain_id = $1 AND block_number BETWEEN $2 AND $3) e USING ({0})
      WHERE CASE WHEN t.chain_id IS NULL THEN true
                 WHEN e.chain_id IS NULL
                 THEN EXISTS (SELECT FROM streams s WHERE s.chain_id = $1 AND s.wanted @> t.block_number AND {1}
                                AND NOT removed_blocks(s.id, 'events') @> t.block_number)
                 ELSE ({2}) IS DISTINCT FROM ({3}) OR CASE
                   WHEN e.declaration_id IS NULL
                   THEN e.decoding <> 'none' OR e.param_1 IS NOT NULL
                     OR e.event_name IS NOT NULL AND e.event_name IS DISTINCT FROM t.event_name
                   WHEN e.declaration_id = t.declaration_id THEN ({4}) IS DISTINCT FROM ({5})
                   ELSE NOT EXISTS (SELECT FROM declarations d WHERE d.id = e.declaration_id AND d.name = e.event_name
                                      AND (d.anonymous OR d.topic = e.event_signature))
                 END
            END)",
                  event_key, store::matches_stream("t", "s"), EventRows::raw_columns("e."),
                  EventRows::raw_columns("t."), store::decoded_columns("e."), store::decoded_columns("t.")),
      chunk.stream->chain_id, chunk.blocks.from, chunk.blocks.to);
  for (const pg::Row& row :
       db.query("SELECT block_number, is_true, is_stored, count(*) FROM faults GROUP BY 1, 2, 3")) {
    findings.faulty.add(BlockRange{row.integer(0), row.integer(0)});
    (!row.boolean(1)  ? findings.extra
     : row.boolean(2) ? findings.altered
                      : findings.missing) += row.integer(3);
  }
}

/// Both the true and the stored form of each faulty row, since they may be of different streams.
ChangedEvents faulty_events(pg::Connection& db, const store::Chunk& chunk) {
  ChangedEvents changed;
  for (const pg::Row& row : db.query(fmt::format(R"(SELECT {} FROM (TABLE truth UNION ALL
                                          SELECT * FROM events WHERE chain_id = $1 AND block_number BETWEEN $2 AND $3) AS e
                          JOIN faults USING ({}))",
                                                 ChangedEvents::columns, event_key),
                                     chunk.stream->chain_id, chunk.blocks.from, chunk.blocks.to))
    changed.add(row);
  return changed;
}

void mend_rows(pg::Connection& db, const store::Chunk& chunk) {
  db.query(fmt::format(R"(DELETE FROM events WHERE chain_id = $1 AND block_number BETWEEN $2 AND $3
                            AND ({0}) IN (SELECT {0} FROM faults))",
                       event_key),
           chunk.stream->chain_id, chunk.blocks.from, chunk.blocks.to);
  db.script(fmt::format("INSERT INTO events SELECT * FROM truth WHERE ({0}) IN (SELECT {0} FROM faults)",
                        event_key));
}

/// The parts of the chunk that each stream wants.
std::vector<store::CoveredRange> wanted_parts(pg::Connection& db, const store::Chunk& chunk) {
  std::vector<store::CoveredRange> parts;
  for (const pg::Row& row : db.query(R"(SELECT id, lower(part), upper(part) - 1
                                    FROM streams, unnest(wanted * int8multirange(int8range($2, $3, '[]'))
                                                         - removed_blocks(id, 'events')) AS part
                                    WHERE chain_id = $1)",
                                     chunk.stream->chain_id, chunk.blocks.from, chunk.blocks.to)) {
    parts.push_back({row.integer(0), {row.integer(1), row.integer(2)}});
  }
  return parts;
}

void record_repair(pg::Connection& db, const store::Chunk& chunk, const Findings& findings,
                   const ChangedEvents& changed) {
  const ChainId chain_id = chunk.stream->chain_id;
  store::add_repaired_blocks(db, chain_id, chunk.unfinalized, chunk.blocks);
  for (const store::CoveredRange& part : wanted_parts(db, chunk)) {
    const Stream stream = store::load_stream(db, part.stream_id);
    const BlockNumber known_to =
        stream.factory_id ? store::factory_state(db, *stream.factory_id).read_to : max_block;
    if (const BlockRange blocks = part.blocks.within({0, known_to}); !blocks.empty())
      store::set_coverage(db, stream, chunk.task, blocks, chunk.provenance);
  }
  for (const store::SuspectRange& suspect : store::suspect_ranges(db, chain_id, chunk.blocks)) {
    if (suspect.task != chunk.task) continue;
    store::clear_suspicion(db, suspect);
    store::record_change(db, chain_id, "settled", suspect.blocks.span(), {{suspect.stream_id, chunk.task}});
  }
  if (findings.faulty.empty()) return;
  store::recheck_factories(db, *chunk.stream, findings.faulty.span());
  for (const auto& [stream_id, blocks] : changed.by_stream(db, *chunk.stream))
    store::record_change(db, chain_id, "repair", blocks, {{stream_id, chunk.task}});
  store::await_signatures(db, chain_id, store::rows_of<EventRows>(chunk).unknown_topics,
                          findings.faulty.span());
}

RangeSet not_stored(pg::Connection& db, const store::Chunk& chunk) {
  RangeSet unwanted{chunk.blocks};
  RangeSet lacking;
  for (const store::CoveredRange& part : wanted_parts(db, chunk)) {
    unwanted.remove(part.blocks);
    RangeSet gaps{part.blocks};
    gaps.remove(store::covered_blocks(db, part.stream_id, chunk.task, part.blocks, Verification::checked));
    lacking.add(gaps);
  }
  lacking.add(unwanted);
  return lacking;
}

}  // namespace

void Findings::add(const Findings& more) {
  compared_logs += more.compared_logs;
  for (const auto& [task, rows] : more.compared_rows) compared_rows[task] += rows;
  missing += more.missing;
  extra += more.extra;
  altered += more.altered;
  faulty.add(more.faulty);
  compared.add(more.compared);
  not_stored.add(more.not_stored);
}

Findings audit_chunk(pg::Session& session, const Chain& chain, const store::Chunk& chunk, bool repair) {
  if (repair) store::ensure_partitions(session, chain, {&chunk, 1});
  return session.transaction([&](pg::Connection& db) {
    store::lock_blocks(db, chain.id, {chunk.blocks});
    Findings findings{.compared = {chunk.blocks}};
    find_faults(db, chunk, findings);
    const bool mends = repair && !findings.faulty.empty();
    const ChangedEvents changed = mends ? faulty_events(db, chunk) : ChangedEvents();
    if (mends) mend_rows(db, chunk);
    if (repair) record_repair(db, chunk, findings, changed);
    findings.not_stored = not_stored(db, chunk);
    return findings;
  });
}

}  // namespace ethidx::datasets
