-- A follower renews followed_at every second.
CREATE FUNCTION follower_is_alive(chain chains) RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE AS $body$
  SELECT coalesce(chain.follow_state IN ('following', 'stalled') AND chain.followed_at > now() - interval '15 s', false)
$body$;

-- Tells running processes that a table has changed, so that they need not poll it. The payload is the table, the
-- row's chain_id or else *, and the schema.
CREATE FUNCTION notify_table_change() RETURNS trigger LANGUAGE plpgsql AS $body$
DECLARE
  chain text := '*';
BEGIN
  IF TG_LEVEL = 'ROW' THEN chain := coalesce(NEW.chain_id, OLD.chain_id); END IF;
  PERFORM pg_notify('ethidx_tables', concat_ws(' ', TG_TABLE_NAME, chain, TG_TABLE_SCHEMA));
  RETURN NULL;
END $body$;

DO $do$
DECLARE
  name text;
BEGIN
  FOREACH name IN ARRAY '{changes, coverage, dead_tasks, decode_backlog, factories, leases, parameter_indexes,
                          suspect_ranges}'::text[] LOOP
    EXECUTE format('CREATE TRIGGER notify AFTER INSERT OR UPDATE OR DELETE ON %I
                    FOR EACH ROW EXECUTE FUNCTION notify_table_change()', name);
  END LOOP;
  FOREACH name IN ARRAY '{abi_revision, declarations, rpc_secrets, signatures}'::text[] LOOP
    EXECUTE format('CREATE TRIGGER notify AFTER INSERT OR UPDATE OR DELETE ON %I
                    FOR EACH STATEMENT EXECUTE FUNCTION notify_table_change()', name);
  END LOOP;
END $do$;

-- Its counters change all the time, and are no news.
CREATE TRIGGER notify AFTER INSERT OR DELETE ON rpcs FOR EACH ROW EXECUTE FUNCTION notify_table_change();
CREATE TRIGGER notify_update AFTER UPDATE ON rpcs FOR EACH ROW
  WHEN ((OLD.name, OLD.active, OLD.added, OLD.named_on, OLD.slots, OLD.rate, OLD.lies, OLD.doubted_up_to,
         OLD.state = 'quarantined', OLD.quarantined_at, OLD.max_range, OLD.max_results, OLD.max_batch,
         OLD.max_filter_size, OLD.max_rate)
        IS DISTINCT FROM
        (NEW.name, NEW.active, NEW.added, NEW.named_on, NEW.slots, NEW.rate, NEW.lies, NEW.doubted_up_to,
         NEW.state = 'quarantined', NEW.quarantined_at, NEW.max_range, NEW.max_results, NEW.max_batch,
         NEW.max_filter_size, NEW.max_rate))
  EXECUTE FUNCTION notify_table_change();

-- The union of the ranges that runs have asked of each stream and task.
CREATE TABLE wanted_ranges (
  stream_id integer NOT NULL REFERENCES streams ON DELETE CASCADE,
  task      text NOT NULL,
  blocks    int8multirange NOT NULL,
  PRIMARY KEY (stream_id, task)
);

INSERT INTO wanted_ranges
SELECT id, task, blocks
FROM streams, LATERAL (VALUES ('events', wanted), ('transactions', wanted_transactions)) AS w (task, blocks)
WHERE NOT isempty(blocks);

-- Users' queries read these two columns of streams, so they stay, as copies.
CREATE FUNCTION copy_wanted_ranges() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $body$
BEGIN
  UPDATE streams SET
    wanted = coalesce((SELECT blocks FROM wanted_ranges WHERE stream_id = id AND task = 'events'), '{}'),
    wanted_transactions = coalesce((SELECT blocks FROM wanted_ranges WHERE stream_id = id AND task = 'transactions'), '{}')
  WHERE id = coalesce(NEW.stream_id, OLD.stream_id);
  RETURN NULL;
END $body$;

CREATE TRIGGER copy_to_streams AFTER INSERT OR UPDATE OR DELETE ON wanted_ranges
  FOR EACH ROW EXECUTE FUNCTION copy_wanted_ranges();

-- A stream also wants its suspect blocks, even after an edit has retired it.
CREATE OR REPLACE VIEW stream_tasks AS
SELECT s.chain_id, s.id AS stream_id, s.name AS stream, t.task, t.wanted, t.suspect
FROM streams s, LATERAL (
  SELECT task, range_agg(part) AS wanted, coalesce(range_agg(part) FILTER (WHERE is_suspect), '{}') AS suspect
  FROM (SELECT task, blocks, false FROM wanted_ranges WHERE stream_id = s.id
        UNION ALL SELECT task, blocks, true FROM suspect_ranges WHERE stream_id = s.id) AS r (task, blocks, is_suspect),
       unnest(blocks) AS part
  GROUP BY task) AS t;

-- The block from which each of the last revisions took children back, the newest first.
ALTER TABLE factories ADD rewound_from bigint[] NOT NULL DEFAULT '{}';
