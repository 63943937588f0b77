-- Positions are blocks, or on Aptos ledger versions.

CREATE SEQUENCE projection_epochs;

CREATE TABLE projections (
  name         text PRIMARY KEY,
  chain_id     bigint NOT NULL REFERENCES chains,
  source       text NOT NULL,       -- a built-in's name, or a folder's path
  files        jsonb NOT NULL,      -- the SQL, by file name
  stream_ids   integer[] NOT NULL,
  first_blocks bigint[] NOT NULL,   -- where it starts in each of those
  -- A new one for each rewind and rebuild, so that no process applies what it read before.
  epoch        bigint NOT NULL DEFAULT nextval('projection_epochs'),
  applied      bigint NOT NULL DEFAULT -1,
  undo_floor   bigint NOT NULL DEFAULT -1,  -- the last event that cannot be undone
  ready_at     bigint,                      -- in a rebuild: how far the state that readers see had come
  error        text
);

CREATE TABLE cursors (
  projection text NOT NULL REFERENCES projections ON DELETE CASCADE,
  stream_id  integer NOT NULL REFERENCES streams,
  seqno      bigint NOT NULL,
  unit       text NOT NULL CHECK (unit IN ('block', 'version', 'sequence_number')),
  PRIMARY KEY (projection, stream_id)
);

-- The tables that readers see.
CREATE TABLE projection_tables (
  projection text NOT NULL REFERENCES projections ON DELETE CASCADE,
  name       text NOT NULL,
  shape      text NOT NULL,
  shared     boolean NOT NULL,
  PRIMARY KEY (projection, name)
);

-- A step that is not final has one row with `from_block`, and one for each row that it took away (+1) or added (-1).
CREATE TABLE projection_undo (
  projection text NOT NULL,
  to_block   bigint NOT NULL,
  from_block bigint,
  relation   text,
  sign       smallint,
  image      text
);
CREATE INDEX projection_undo_steps ON projection_undo (projection, to_block);

CREATE FUNCTION projection_record_undo() RETURNS trigger LANGUAGE plpgsql AS $body$
BEGIN
  INSERT INTO projection_undo (projection, to_block, relation, sign, image)
  SELECT current_setting('ethidx.projection'), current_setting('ethidx.step')::bigint, TG_TABLE_NAME, images.*
  FROM (VALUES (1, CASE WHEN TG_OP <> 'INSERT' THEN OLD::text END),
               (-1, CASE WHEN TG_OP <> 'DELETE' THEN NEW::text END)) AS images
  WHERE images.column2 IS NOT NULL;
  RETURN NULL;
END
$body$;

-- Blocks whose events are no longer what a projection may have read. The triggers below only insert, so that
-- a reorg never waits for a projection.
CREATE TABLE projection_rewinds (
  projection text NOT NULL,
  from_block bigint NOT NULL,
  for_good   boolean NOT NULL DEFAULT false  -- they were dropped, so a rebuild need not wait for them
);

-- A redecode is left out, since a projection decodes the raw logs itself.
CREATE FUNCTION projection_note_change() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $body$
BEGIN
  INSERT INTO projection_rewinds
  SELECT name, NEW.from_block FROM projections WHERE chain_id = NEW.chain_id AND NEW.to_block >= ANY (first_blocks);
  RETURN NULL;
END
$body$;
CREATE TRIGGER projections AFTER INSERT ON changes
FOR EACH ROW WHEN (NEW.kind <> 'redecode') EXECUTE FUNCTION projection_note_change();

-- Rows that a liar left out come later as new ones, with no change. Merged coverage is back by the commit.
CREATE FUNCTION projection_note_lost_coverage() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $body$
BEGIN
  INSERT INTO projection_rewinds
  SELECT name, lower(lost)
  FROM projections, unnest(stream_ids, first_blocks) AS s (id, first_block),
       LATERAL (SELECT int8multirange(int8range(OLD.from_block, OLD.to_block, '[]') * int8range(first_block, NULL))
                       - coalesce(range_agg(blocks), '{}') AS lost
                FROM stream_coverage
                WHERE stream_id = s.id AND task = 'events' AND blocks && int8range(OLD.from_block, OLD.to_block, '[]')) AS l
  WHERE chain_id = OLD.chain_id AND NOT isempty(lost)
    AND EXISTS (SELECT FROM stream_containment WHERE outer_id = OLD.stream_id AND inner_id = s.id);
  RETURN NULL;
END
$body$;
CREATE CONSTRAINT TRIGGER projections AFTER DELETE ON coverage INITIALLY DEFERRED
FOR EACH ROW WHEN (OLD.task = 'events') EXECUTE FUNCTION projection_note_lost_coverage();

CREATE FUNCTION projection_note_lost_children() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $body$
BEGIN
  INSERT INTO projection_rewinds
  SELECT p.name, NEW.read_to + 1 FROM projections p JOIN streams s ON s.id = ANY (stream_ids) WHERE factory_id = NEW.id;
  RETURN NULL;
END
$body$;
CREATE TRIGGER projections AFTER UPDATE ON factories
FOR EACH ROW WHEN (NEW.read_to < OLD.read_to) EXECUTE FUNCTION projection_note_lost_children();

-- For each stream of a projection, the first blocks after the cursor that it lacks.
CREATE VIEW projection_gaps AS
SELECT p.name AS projection, s.id AS stream_id, s.name AS stream, s.wanted, f.parent_id, gap,
       greatest(upper(s.wanted) - 1,
                (SELECT to_block FROM coverage WHERE stream_id = s.id AND task = 'events'
                 ORDER BY from_block DESC LIMIT 1)) AS last_block
FROM projections p, unnest(stream_ids, first_blocks) AS own (id, first_block)
JOIN streams s USING (id) LEFT JOIN factories f ON f.id = s.factory_id,
LATERAL int8range(greatest(p.applied + 1, first_block), NULL) AS ahead,
LATERAL (SELECT coalesce(range_agg(blocks), '{}') * int8multirange(int8range(NULL, f.read_to + 1)) AS covered
         FROM stream_coverage WHERE stream_id = s.id AND task = 'events' AND blocks && ahead) AS c,
LATERAL (SELECT gap FROM unnest(int8multirange(ahead) - covered) AS gap ORDER BY 1 LIMIT 1) AS g;

-- `reach_block` is how far all its streams are stored without a gap, and `goal_block` how far any is wanted.
CREATE VIEW projection_status AS
SELECT p.name, p.chain_id, state, p.ready_at IS NOT NULL AS rebuilding, p.applied AS applied_block,
       reach_block, goal_block, greatest(goal_block - p.applied, 0) AS lag_blocks,
       CASE state WHEN 'failed' THEN p.error
                  WHEN 'blocked' THEN obstacle
                  WHEN 'waiting' THEN format('the stream %s lacks %s', stream, named_gap) END AS reason
FROM projections p JOIN chains USING (chain_id),
LATERAL (SELECT *, max(last_block) OVER () AS goal_block, max(upper(wanted)) OVER () AS wanted_end
         FROM projection_gaps WHERE projection = p.name ORDER BY lower(gap), stream LIMIT 1) AS g,
LATERAL (SELECT least(lower(gap) - 1, coalesce(goal_block, -1)) AS reach_block,
                CASE kind WHEN 'aptos' THEN 'versions' ELSE 'blocks' END AS unit,
                int8multirange(gap * int8range(NULL, goal_block + 1)) AS missing) AS r,
LATERAL (SELECT missing * range_agg(int8range(from_block, to_block, '[]')) AS given_up,
                bool_or(d.error LIKE 'no endpoint can serve%' AND lower(gap) BETWEEN from_block AND to_block) AS unheld
         FROM dead_tasks d
         WHERE task = 'events' AND (d.stream_id = parent_id OR d.stream_id IN (
           SELECT outer_id FROM stream_containment WHERE inner_id = g.stream_id))) AS dead,
LATERAL (SELECT CASE WHEN given_up @> lower(gap) THEN given_up
                     WHEN NOT wanted @> lower(gap) THEN missing - wanted
                     ELSE missing END AS lacking) AS l,
LATERAL (SELECT (SELECT format('%s %s-%s', unit, lower(part), upper(part) - 1)
                 FROM unnest(lacking) AS part ORDER BY part LIMIT 1) AS named_gap) AS n,
LATERAL (SELECT CASE
           WHEN unheld THEN format('no endpoint holds %s of the stream %s; name an archive node, or start the stream after them',
                                   named_gap, stream)
           WHEN given_up @> lower(gap) THEN format('%s of the stream %s were given up; run `ethidx retry`', named_gap, stream)
           WHEN NOT wanted @> lower(gap) AND NOT isempty(wanted) AND lower(gap) < wanted_end
             THEN format('no run has asked for %s of the stream %s; index them', named_gap, stream) END AS obstacle) AS o,
LATERAL (SELECT CASE WHEN p.error IS NOT NULL THEN 'failed'
                     WHEN p.applied < reach_block
                       OR EXISTS (SELECT FROM projection_rewinds WHERE projection = p.name) THEN 'applying'
                     WHEN goal_block IS NULL OR p.applied >= goal_block THEN 'current'
                     WHEN obstacle IS NOT NULL THEN 'blocked'
                     ELSE 'waiting' END AS state) AS s;
