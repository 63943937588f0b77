-- What the API serves and readers may read: the data, and no endpoint, error or setting. A view has no primary key, so
-- `key` names the columns that tell its rows apart.
CREATE VIEW served_relations AS
SELECT c.oid::regclass AS relation, nspname::text AS schema, relname::text AS name, served.kind, served.key, served.hidden
FROM (SELECT current_schema::text, name, 'data', NULL::text[], NULL::text[]
      FROM unnest('{events, transactions, block_headers, transaction_traces, withdrawals, aptos_events, token_metadata,
                    pool_metadata, erc20_checks, factory_children, declarations, contract_implementations, streams,
                    coverage, removed_ranges, changes, cursors}'::text[]) AS name
      UNION ALL
      VALUES (current_schema::text, 'chains', 'data', NULL::text[], '{follow_reason}'::text[]),
             (current_schema, 'gaps', 'data', '{stream_id, task, from_block}', NULL),
             (current_schema, 'aptos_stream_events', 'data', '{chain_id, version, event_index, stream_id}', NULL),
             (current_schema, 'native_transfers', 'data',
              '{chain_id, block_number, transaction_index, trace_address, withdrawal_index}', NULL)
      UNION ALL
      SELECT DISTINCT current_schema::text, name, 'projection', NULL::text[], NULL::text[] FROM projection_tables
      WHERE name !~ '^erc\d+_projection_'
      UNION ALL
      SELECT CASE current_schema WHEN 'public' THEN '' ELSE current_schema || '_' END || 'decoded', name, 'view',
             '{chain_id, block_number, transaction_index, log_index}', NULL
      FROM view_names) AS served (schema, name, kind, key, hidden)
JOIN pg_namespace n ON nspname = served.schema JOIN pg_class c ON relnamespace = n.oid AND relname = served.name
-- The user may have a relation of their own where a typed view would be.
WHERE served.kind <> 'view' OR starts_with(obj_description(c.oid, 'pg_class'), 'Made by ethidx');

-- The logins that `ethidx reader` has made or granted to.
CREATE TABLE readers (
  name         text PRIMARY KEY,
  has_password boolean NOT NULL  -- that ethidx gave it, and may replace
);

CREATE FUNCTION share_with_readers(shared served_relations) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $body$
DECLARE
  reader name;
BEGIN
  FOR reader IN SELECT rolname FROM readers JOIN pg_roles ON rolname = name LOOP
    IF NOT has_schema_privilege(reader, shared.schema, 'USAGE') THEN
      EXECUTE format('GRANT USAGE ON SCHEMA %I TO %I', shared.schema, reader);
    END IF;
    CONTINUE WHEN has_any_column_privilege(reader, shared.relation, 'SELECT');
    EXECUTE format('GRANT SELECT %s ON %s TO %I',
                   (SELECT '(' || string_agg(quote_ident(attname), ', ') || ')' FROM pg_attribute
                    WHERE attrelid = shared.relation AND attnum > 0 AND NOT attisdropped AND attname <> ALL (shared.hidden)),
                   shared.relation, reader);
  END LOOP;
END
$body$;

-- These comments are for PostGraphile. GraphQL has a type Cursor already, and ethidx's own functions are no API.
COMMENT ON TABLE cursors IS '@name projection_cursors';
DO $do$
DECLARE
  name text;
BEGIN
  FOREACH name IN ARRAY '{announced_word, aptos_stream_selects, consumer_cursor, final_block, follower_is_alive,
                          list_contains, lists_overlap, removed_blocks, share_with_readers, stream_involves,
                          stream_lists, values_of_stream}'::text[] LOOP
    EXECUTE format('COMMENT ON FUNCTION %I IS ''@behavior -*''', name);
  END LOOP;
END $do$;

-- Neither the URL nor the secret is stored.
CREATE TABLE webhooks (
  view             text NOT NULL,
  condition        text NOT NULL,
  receiver         text NOT NULL,  -- its host
  awaits_finality  boolean NOT NULL,
  start_expression text NOT NULL,  -- the key `from`, when it was last resolved
  start_block      bigint NOT NULL,  -- no earlier row is sent
  -- Nor is one up to the cursor of the last edit, unless a reorg or a drop after that row of `changes` has replaced it.
  edit_block       bigint NOT NULL DEFAULT -1,
  edit_change      bigint NOT NULL DEFAULT 0,
  delivered        bigint NOT NULL DEFAULT 0,
  delivered_at     timestamptz,
  failing_since    timestamptz,
  PRIMARY KEY (name)
) INHERITS (range_consumers);

-- A webhook may be waiting for its view.
CREATE TRIGGER notify AFTER INSERT ON view_names FOR EACH STATEMENT EXECUTE FUNCTION notify_table_change();

-- The rows that a receiver has been told of, so that they can be retracted, and are not sent twice.
CREATE TABLE webhook_events (
  webhook           text NOT NULL REFERENCES webhooks ON DELETE CASCADE,
  block_number      bigint NOT NULL,
  transaction_index bigint NOT NULL,
  log_index         bigint NOT NULL,
  message_id        uuid NOT NULL,
  digest            uuid NOT NULL,  -- of the raw log and its block's hash
  PRIMARY KEY (webhook, block_number, transaction_index, log_index)
);

-- Messages that the receiver has yet to accept.
CREATE TABLE webhook_outbox (
  webhook    text NOT NULL REFERENCES webhooks ON DELETE CASCADE,
  position   bigint GENERATED ALWAYS AS IDENTITY,
  message_id uuid NOT NULL,
  body       text NOT NULL,
  PRIMARY KEY (webhook, position)
);

CREATE TABLE archives (
  chain_id   bigint PRIMARY KEY REFERENCES chains,
  folder     text NOT NULL,
  error      text,
  checked_at timestamptz
);

-- The coverage that the archive had, unless a row of `changes` after `last_change` has rewritten it.
CREATE TABLE archived_ranges (
  chain_id    bigint NOT NULL REFERENCES archives ON DELETE CASCADE,
  stream_id   integer NOT NULL REFERENCES streams ON DELETE CASCADE,
  task        text NOT NULL,
  blocks      int8multirange NOT NULL,
  last_change bigint NOT NULL,
  PRIMARY KEY (stream_id, task)
);

-- An endpoint that has lied is known by the digest of its URL after it is removed, so naming it again pardons nothing.
ALTER TABLE rpcs ADD faulty_since timestamptz, ADD removed_digest bytea;

-- What each run is to fetch. The rows of one that has ended stay until the next starts.
CREATE TABLE run_jobs (
  run_id       integer NOT NULL REFERENCES system_metrics ON DELETE CASCADE,
  stream_id    integer NOT NULL REFERENCES streams ON DELETE CASCADE,
  task         text NOT NULL,
  blocks       int8multirange NOT NULL,
  verification verification_level NOT NULL,  -- the least that it accepts
  PRIMARY KEY (run_id, stream_id, task)
);
