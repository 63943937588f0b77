#include "ethidx/projection/registry.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/projection/tokens.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "handlers.hpp"
#include "layouts.hpp"
#include "mistakes.hpp"
#include "progress.hpp"
#include "table_locks.hpp"
#include "tokens/shared_tokens.hpp"
#include "undo.hpp"

namespace ethidx::projection {
namespace {

using pg::Connection;
using pg::Row;

template <class Key, class Value>
std::pair<std::vector<Key>, std::vector<Value>> as_columns(const std::map<Key, Value>& entries) {
  std::pair<std::vector<Key>, std::vector<Value>> columns;
  for (const auto& [key, value] : entries) {
    columns.first.push_back(key);
    columns.second.push_back(value);
  }
  return columns;
}

/// An edited stream keeps its name, and the retired one has it before an @.
std::string free_name(Connection& db, const Definition& definition) {
  return db
      .query(
          R"(WITH own AS (SELECT s.name, c.name AS chain FROM streams s JOIN chains c USING (chain_id) WHERE id = ANY ($2))
                SELECT coalesce(
                  (SELECT min(p.name) FROM projections p JOIN streams s ON s.id = ANY (stream_ids)
                   WHERE p.chain_id = $3 AND source = $4 AND split_part(p.name, ':', 1) = $1
                     AND split_part(s.name, '@', 1) IN (SELECT name FROM own)),
                  (SELECT $1 WHERE NOT EXISTS (SELECT FROM projections WHERE name = $1)),
                  (SELECT concat_ws(':', $1, chain, name) FROM own ORDER BY name LIMIT 1)))",
          definition.name, as_columns(definition.first_blocks).first, definition.chain_id, definition.source)
      .front()
      .text(0);
}

void report_idle_files(Connection& db, const EventReader& reader) {
  std::vector<std::string> idle;
  for (const Handler& handler : reader.handlers()) {
    if (!reader.may_run(db, handler)) idle.push_back(handler.file);
  }
  if (idle.size() == reader.handlers().size())
    throw UsageError("the filters of its streams let none of its events through");
  if (idle.empty()) return;
  log::info("no stream of the projection {} carries the event of {}", reader.definition().name,
            join(idle, ", "));
}

/// A projection of a factory's stream also reads the factory's own events, if it has a file for one. Those
/// start where the factory is read from, since the stream has children that are older than itself.
void add_announcements(Connection& db, Definition& definition) {
  std::vector<Hash32> topics;
  for (const Handler& handler : read_handlers(definition.files, false))
    topics.push_back(abi::topic_of(handler.event));
  for (const Row& row : db.query(R"(
      SELECT parent_id, min(from_block)
      FROM streams s JOIN factories f ON f.id = s.factory_id JOIN streams parent ON parent.id = parent_id
      WHERE s.id = ANY ($1) AND parent.topics_0 && $2 GROUP BY 1)",
                                 as_columns(definition.first_blocks).first, topics))
    definition.first_blocks[row.integer(0)] = row.integer(1);
}

/// With the parts that only the database can tell.
Definition completed(Connection& db, Definition definition) {
  if (const TokenStandard* const standard = token_standard(definition.source)) {
    definition.files = token_sql(db, *standard, definition);
  } else if (family_of(definition.chain_id).has_logs) {
    add_announcements(db, definition);
    add_layout_conditions(db, definition);
  }
  return definition;
}

void check_and_restart(Connection& db, const std::string& schema, const Definition& definition) {
  db.query("SELECT FROM projections WHERE name = $1 FOR UPDATE", definition.name);
  Tables tables(db, schema, definition.name);
  try {
    tables.make_staging(definition.files);
    tables.require_no_other_writes(tables_file);
    const std::unique_ptr<EventReader> reader = make_reader(db, definition);
    check_handlers(db, *reader, tables);
    report_idle_files(db, *reader);
  } catch (const Mistake& mistake) {
    throw UsageError("the projection {}: {}", definition.name, mistake.located_in(definition.source));
  } catch (const UsageError& error) {
    throw UsageError("the projection {}: {}", definition.name, error.what());
  }
  const auto [names, texts] = as_columns(definition.files);
  const auto [streams, first_blocks] = as_columns(definition.first_blocks);
  db.query(R"(INSERT INTO projections AS old (name, chain_id, source, files, stream_ids, first_blocks)
              VALUES ($1, $2, $3, jsonb_object($4::text[], $5::text[]), $6, $7)
              ON CONFLICT (name) DO UPDATE SET chain_id = $2, source = $3, files = excluded.files,
                stream_ids = $6, first_blocks = $7)",
           definition.name, definition.chain_id, definition.source, names, texts, streams, first_blocks);
  restart_in_staging(db, definition.name);
  if (!db.query("SELECT FROM projections WHERE name = $1 AND ready_at < 0", definition.name).empty())
    publish(db, schema, definition);
  // A rewrite that is under way has not seen this definition, so it must end before anything is read.
  store::lock_blocks(db, definition.chain_id, {});
  store::lock_bookkeeping(db, definition.chain_id);
}

/// The usual cause is the same command with one more address, which makes another stream.
void warn_of_twins(Connection& db, const std::string& name) {
  for (const Row& twin : db.query(R"(
      SELECT DISTINCT other.name FROM projections own
      JOIN projections other ON other.files = own.files AND other.chain_id = own.chain_id AND other.name <> own.name
      JOIN streams a ON a.id = ANY (own.stream_ids) JOIN streams b ON b.id = ANY (other.stream_ids)
      WHERE own.name = $1 AND own.chain_id > 0 AND coalesce(lists_overlap(a.addresses, b.addresses), true)
        AND a.factory_id IS NOT DISTINCT FROM b.factory_id)",
                                  name)) {
    log::warning(
        "the projections {0} and {1} read some of the same contracts, so their tables hold those rows twice; "
        "choose by the column projection, or run `ethidx drop --projection {1}`",
        name, twin.view(0));
  }
}

}  // namespace

std::string register_projection(pg::Session& session, const Definition& definition, IfTaken if_taken) {
  const auto name_in = [&](Connection& db) {
    return if_taken == IfTaken::take_another ? free_name(db, definition) : definition.name;
  };
  std::string name = session.run(name_in);
  TableChanger(session, name).change([&](Connection& db) {
    Definition named = completed(db, definition);
    // Another process may have taken the name before this one had the lock.
    name = name_in(db);
    named.name = name;
    std::optional<Definition> stored = stored_definition(db, name);
    if (stored && stored->files == named.files && stored->first_blocks == named.first_blocks) {
      if (stored->source != named.source)
        db.query("UPDATE projections SET source = $2 WHERE name = $1", name, named.source);
      return;
    }
    check_and_restart(db, session.database().schema, named);
    if (stored) {
      log::info("the {} of the projection {} changed, so it is rebuilt; readers see the old state meanwhile",
                stored->files == named.files ? "streams" : "SQL", name);
    }
    if (token_standard(named.source) == nullptr) warn_of_twins(db, name);
  });
  return name;
}

void begin_rebuild(pg::Session& session, const Definition& definition) {
  TableChanger(session, definition.name).change([&](Connection& db) {
    check_and_restart(db, session.database().schema, completed(db, definition));
  });
}

std::vector<std::string> update_token_projections(pg::Session& session, ChainId chain_id) {
  std::vector<std::string_view> sources;
  std::ranges::transform(token_standards, std::back_inserter(sources), &TokenStandard::source);
  const pg::Result projections = session.run([&](Connection& db) {
    return db.query(
        "SELECT name, ready_at IS NOT NULL FROM projections WHERE chain_id = $1 AND source = ANY ($2)",
        chain_id, sources);
  });
  std::vector<std::string> rebuilding;
  for (const Row& row : projections) {
    bool is_rebuilding = row.boolean(1);
    TableChanger(session, row.text(0)).change([&](Connection& db) {
      const std::optional<Definition> stored = stored_definition(db, row.text(0));
      if (!stored) return;
      const Definition current = completed(db, *stored);
      if (current == *stored) return;
      check_and_restart(db, session.database().schema, current);
      log::info("the SQL of the projection {} is out of date, so it is rebuilt", current.name);
      is_rebuilding = true;
    });
    if (is_rebuilding) rebuilding.push_back(row.text(0));
  }
  return rebuilding;
}

void remove_projection(pg::Session& session, const std::string& name) {
  TableChanger(session, name).change([&](Connection& db) {
    const pg::Result found =
        db.query("SELECT source, chain_id FROM projections WHERE name = $1 FOR UPDATE", name);
    Tables(db, session.database().schema, name).remove();
    forget_undo(db, name, max_block);
    consumer::remove_cursor(db, key_of(name));
    if (const TokenStandard* const standard = found.empty() ? nullptr : token_standard(found.front().view(0)))
      show_each_token_once(db, *standard, found.front().integer(1));
  });
}

std::optional<Definition> stored_definition(Connection& db, const std::string& name) {
  const pg::Result rows = db.query(R"(
      SELECT chain_id, source, part.* FROM projections,
        LATERAL (SELECT key, value, NULL::integer, NULL::bigint FROM jsonb_each_text(files)
                 UNION ALL SELECT NULL, NULL, * FROM unnest(stream_ids, first_blocks)) AS part
      WHERE name = $1)",
                                   name);
  if (rows.empty()) return std::nullopt;
  Definition definition{name, rows.front().integer(0), rows.front().text(1)};
  for (const Row& row : rows) {
    if (row.is_null(2)) {
      definition.first_blocks[row.integer(4)] = row.integer(5);
    } else {
      definition.files[row.text(2)] = row.text(3);
    }
  }
  return definition;
}

std::vector<std::string> stored_names(Connection& db, std::optional<ChainId> chain_id) {
  std::vector<std::string> names;
  for (const Row& row :
       db.query("SELECT name FROM projections WHERE chain_id = coalesce($1, chain_id) ORDER BY 1", chain_id))
    names.push_back(row.text(0));
  return names;
}

std::vector<std::string> table_names(Connection& db, const std::string& name) {
  return db
      .query("SELECT string_agg(name, E'\\n' ORDER BY name) FROM projection_tables WHERE projection = $1",
             name)
      .front()
      .lines(0);
}

void give_up_blocks(Connection& db, ChainId chain_id, BlockNumber from) {
  consumer::note_dropped_blocks(db, chain_id, from);
}

}  // namespace ethidx::projection
