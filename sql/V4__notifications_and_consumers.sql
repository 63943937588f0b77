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

ALTER SEQUENCE projection_epochs RENAME TO consumer_epochs;

-- The cursor of each consumer of committed ranges. A kind of consumer that needs more columns has a table that
-- inherits from this one, with its own primary key and its own trigger `notify`.
CREATE TABLE range_consumers (
  kind         text NOT NULL,
  name         text NOT NULL,
  chain_id     bigint NOT NULL REFERENCES chains,
  stream_ids   integer[] NOT NULL,
  first_blocks bigint[] NOT NULL,   -- where it starts in each of those
  -- It changes with each rewind and restart, so that no process applies what it read before.
  epoch        bigint NOT NULL DEFAULT nextval('consumer_epochs'),
  applied      bigint NOT NULL DEFAULT -1,
  error        text,
  is_blocked   boolean NOT NULL DEFAULT false,  -- the error is that the endpoints cannot answer it
  last_blocks  bigint[],            -- if set, a stream is not waited for past its block here
  PRIMARY KEY (kind, name)
);

-- `lock_wait` says whose lock keeps the projection from changing its tables. The process that waits renews
-- `lock_wait_at` every ten seconds, so an old time means that it has ended.
ALTER TABLE projections ADD kind text NOT NULL DEFAULT 'projection', ADD lock_wait text, ADD lock_wait_at timestamptz,
                        ADD is_blocked boolean NOT NULL DEFAULT false, ADD last_blocks bigint[];
ALTER TABLE projections INHERIT range_consumers;

-- The indexes that tables.sql gave the table. Any others are the user's. It is null until the next rebuild.
ALTER TABLE projection_tables ADD indexes text[];

-- Blocks whose events are no longer what a consumer may have read. The triggers below only insert, so that a reorg
-- never waits for a consumer.
CREATE TABLE consumer_rewinds (
  kind       text NOT NULL,
  name       text NOT NULL,
  chain_id   bigint NOT NULL,
  from_block bigint NOT NULL,
  for_good   boolean NOT NULL DEFAULT false  -- the blocks were dropped, and may never come back
);
ALTER TABLE consumer_rewinds REPLICA IDENTITY FULL;
INSERT INTO consumer_rewinds
SELECT kind, name, chain_id, from_block, for_good FROM projection_rewinds JOIN projections ON name = projection;

DROP FUNCTION projection_note_change, projection_note_lost_coverage, projection_note_lost_children CASCADE;

-- A consumer goes back only for the events of its own streams, and of their factories. A redecode leaves the raw
-- logs as they were, but may bring rows into the view that a webhook sends.
CREATE FUNCTION rewind_for_change() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $body$
BEGIN
  INSERT INTO consumer_rewinds
  SELECT c.kind, c.name, c.chain_id, NEW.from_block FROM range_consumers c
  WHERE c.chain_id = NEW.chain_id AND (NEW.kind <> 'redecode' OR c.kind = 'webhook') AND EXISTS (
    SELECT FROM unnest(c.stream_ids, c.first_blocks) AS own (id, first_block)
    JOIN streams s USING (id) LEFT JOIN factories f ON f.id = s.factory_id
    WHERE NEW.to_block >= own.first_block AND (NEW.task IS NULL OR NEW.stream_id IN (s.id, f.parent_id)));
  RETURN NULL;
END
$body$;
CREATE TRIGGER rewind_consumers AFTER INSERT ON changes FOR EACH ROW
  WHEN (NEW.kind <> 'settled' AND coalesce(NEW.task, 'events') = 'events')
  EXECUTE FUNCTION rewind_for_change();

-- Rows that a lying endpoint left out are stored later as new rows, with no entry in `changes`. So the loss of
-- coverage is a reason to go back too. The trigger runs at the commit, since merging ranges also deletes some.
CREATE FUNCTION rewind_for_lost_coverage() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $body$
BEGIN
  INSERT INTO consumer_rewinds
  SELECT kind, name, chain_id, lower(lost)
  FROM range_consumers, unnest(stream_ids, first_blocks) AS s (id, first_block),
       LATERAL (SELECT int8multirange(int8range(OLD.from_block, OLD.to_block, '[]') * int8range(first_block, NULL))
                       - coalesce(range_agg(blocks), '{}') - removed_blocks(OLD.stream_id, 'events') AS lost
                FROM stream_coverage
                WHERE stream_id = s.id AND task = 'events' AND blocks && int8range(OLD.from_block, OLD.to_block, '[]')) AS l
  WHERE chain_id = OLD.chain_id AND NOT isempty(lost)
    AND EXISTS (SELECT FROM stream_containment WHERE outer_id = OLD.stream_id AND inner_id = s.id);
  RETURN NULL;
END
$body$;
CREATE CONSTRAINT TRIGGER rewind_consumers AFTER DELETE ON coverage INITIALLY DEFERRED FOR EACH ROW
  WHEN (OLD.task = 'events') EXECUTE FUNCTION rewind_for_lost_coverage();

CREATE FUNCTION rewind_for_lost_children() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $body$
BEGIN
  INSERT INTO consumer_rewinds
  SELECT c.kind, c.name, c.chain_id, NEW.read_to + 1
  FROM range_consumers c JOIN streams s ON s.id = ANY (stream_ids) WHERE factory_id = NEW.id;
  RETURN NULL;
END
$body$;
CREATE TRIGGER rewind_consumers AFTER UPDATE ON factories FOR EACH ROW
  WHEN (NEW.read_to < OLD.read_to) EXECUTE FUNCTION rewind_for_lost_children();

-- For each consumer, the first `gap` after its cursor in any of its streams, and that stream. `reach_block` is how far
-- all its streams are stored without a gap, and `goal_block` how far any of them is wanted or stored.
CREATE VIEW consumer_progress AS
SELECT c.*, g.*, least(lower(gap) - 1, coalesce(goal_block, -1)) AS reach_block,
       (SELECT min(from_block) FROM consumer_rewinds r WHERE (r.kind, r.name) = (c.kind, c.name)) AS rewind_from
FROM range_consumers c, LATERAL (
  SELECT s.id AS stream_id, s.name AS stream, s.wanted, f.parent_id, gap,
         max(last_block) OVER () AS goal_block, max(upper(s.wanted)) OVER () AS wanted_end
  FROM unnest(c.stream_ids, c.first_blocks, c.last_blocks) AS own (id, first_block, own_end)
  JOIN streams s USING (id) LEFT JOIN factories f ON f.id = s.factory_id,
  LATERAL int8range(greatest(c.applied + 1, first_block), NULL) AS ahead,
  LATERAL (SELECT greatest(upper(s.wanted) - 1,
                           (SELECT to_block FROM coverage WHERE stream_id = s.id AND task = 'events'
                            ORDER BY from_block DESC LIMIT 1)) AS last_block) AS l,
  LATERAL (SELECT coalesce(range_agg(blocks), '{}') * int8multirange(int8range(NULL, f.read_to + 1)) AS covered
           FROM stream_coverage WHERE stream_id = s.id AND task = 'events' AND blocks && ahead) AS stored,
  LATERAL (SELECT int8multirange(int8range(coalesce(own_end + 1, 0), coalesce(max(block) + 1, 0))) AS unawaited
           FROM unnest(c.last_blocks) AS block) AS u,
  LATERAL (SELECT gap FROM unnest(int8multirange(ahead) - covered - unawaited) AS gap ORDER BY 1 LIMIT 1) AS first_gap
  ORDER BY lower(gap), s.name LIMIT 1) AS g;

-- Stored blocks up to this one are final. A block that became final while no run was watching counts only once its
-- stored hash has been compared with the chain.
CREATE FUNCTION final_block(chain chains) RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $body$
  SELECT least(coalesce(chain.finalized_block, -1),
               (SELECT min(block_number) - 1 FROM unfinalized_blocks WHERE chain_id = chain.chain_id AND NOT final))
$body$;

-- Planning this query takes longer than running it. PL/pgSQL keeps the plan on each connection that calls it.
CREATE FUNCTION consumer_cursor(of_kind text, of_name text)
RETURNS TABLE (chain bigint, current_epoch bigint, first bigint, last_applied bigint, reach bigint, goal bigint,
               finalized bigint, rewind bigint)
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $body$
BEGIN
  RETURN QUERY
  SELECT p.chain_id, epoch, (SELECT min(block) FROM unnest(first_blocks) AS block), applied, reach_block, goal_block,
         coalesce(finalized_block, -1), rewind_from
  FROM consumer_progress p JOIN chains USING (chain_id) WHERE p.kind = of_kind AND p.name = of_name;
END
$body$;

-- What each consumer lacks next, and the `obstacle`, if no run is going to fetch that. Both are in words.
CREATE VIEW consumer_obstacles AS
SELECT g.*, edited, format('the stream %s lacks %s', stream, named_gap) AS lack,
       CASE WHEN edited IS NOT NULL THEN format('the stream %s was edited; run the %s with it, or drop the %2$s', edited, g.kind)
            WHEN removed @> lower(gap)
              THEN format('%s of the stream %s were removed; index them again, with numbers in --from and --to', named_gap, stream)
            WHEN unheld THEN format('no endpoint holds %s of the stream %s; name an archive node, or start the stream after them',
                                    named_gap, stream)
            WHEN given_up @> lower(gap) THEN format('%s of the stream %s were given up; run `ethidx retry`', named_gap, stream)
            WHEN NOT wanted @> lower(gap) AND NOT isempty(wanted) AND lower(gap) < wanted_end
              THEN format('no run has asked for %s of the stream %s; index them', named_gap, stream) END AS obstacle
FROM consumer_progress g JOIN chains USING (chain_id),
LATERAL (SELECT CASE chains.kind WHEN 'aptos' THEN 'versions' ELSE 'blocks' END AS unit,
                int8multirange(gap * int8range(NULL, goal_block + 1)) AS missing,
                removed_blocks(g.stream_id, 'events') AS removed) AS r,
LATERAL (SELECT missing * range_agg(int8range(from_block, to_block, '[]')) AS given_up,
                bool_or(d.error LIKE 'no endpoint can serve%' AND lower(gap) BETWEEN from_block AND to_block) AS unheld
         FROM dead_tasks d
         WHERE task = 'events' AND (d.stream_id = parent_id OR d.stream_id IN (
           SELECT outer_id FROM stream_containment WHERE inner_id = g.stream_id))) AS dead,
LATERAL (SELECT CASE WHEN removed @> lower(gap) THEN missing * removed
                     WHEN given_up @> lower(gap) THEN given_up
                     WHEN NOT wanted @> lower(gap) THEN missing - wanted
                     ELSE missing END AS lacking) AS l,
LATERAL (SELECT (SELECT format('%s %s-%s', unit, lower(part), upper(part) - 1)
                 FROM unnest(lacking) AS part ORDER BY part LIMIT 1) AS named_gap) AS n,
LATERAL (SELECT min(split_part(name, '@', 1)) AS edited FROM streams WHERE id = ANY (g.stream_ids) AND retired) AS e;

CREATE OR REPLACE VIEW projection_status AS
SELECT p.name, p.chain_id, state, p.ready_at IS NOT NULL AS rebuilding, p.applied AS applied_block,
       reach_block, goal_block, greatest(goal_block - p.applied, 0) AS lag_blocks,
       CASE state WHEN 'failed' THEN p.error
                  WHEN 'blocked' THEN coalesce(p.error, obstacle)
                  WHEN 'waiting' THEN coalesce(awaited, lack) END AS reason
FROM projections p JOIN consumer_obstacles g ON (g.kind, g.name) = (p.kind, p.name),
LATERAL (SELECT CASE WHEN lock_wait_at > now() - interval '25 s' THEN lock_wait END AS awaited) AS r,
LATERAL (SELECT CASE WHEN awaited IS NOT NULL THEN 'waiting'
                     WHEN p.error IS NOT NULL THEN CASE WHEN p.is_blocked THEN 'blocked' ELSE 'failed' END
                     WHEN p.applied < reach_block OR rewind_from IS NOT NULL THEN 'applying'
                     WHEN edited IS NULL AND (goal_block IS NULL OR p.applied >= goal_block) THEN 'current'
                     WHEN obstacle IS NOT NULL THEN 'blocked'
                     ELSE 'waiting' END AS state) AS s;

DROP VIEW projection_gaps;
DROP TABLE projection_rewinds;

-- A cursor that merely advances is no news, since the blocks that it applied have woken every process already.
CREATE TRIGGER notify AFTER INSERT OR DELETE OR UPDATE OF epoch ON range_consumers
  FOR EACH ROW EXECUTE FUNCTION notify_table_change();
CREATE TRIGGER notify AFTER INSERT OR DELETE OR UPDATE OF epoch ON projections
  FOR EACH ROW EXECUTE FUNCTION notify_table_change();
CREATE TRIGGER notify AFTER INSERT ON consumer_rewinds FOR EACH ROW EXECUTE FUNCTION notify_table_change();
CREATE TRIGGER notify AFTER UPDATE ON streams FOR EACH ROW
  WHEN (OLD IS DISTINCT FROM NEW) EXECUTE FUNCTION notify_table_change();
