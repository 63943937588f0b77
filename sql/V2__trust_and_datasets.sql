-- Hashes of final blocks, on which the endpoints agreed. Each start compares the highest with the chain.
CREATE TABLE anchors (
  chain_id     bigint NOT NULL REFERENCES chains,
  block_number bigint NOT NULL,
  block_hash   text COLLATE "C" NOT NULL,
  PRIMARY KEY (chain_id, block_number)
);

-- Blocks whose rows may be wrong. They count as missing until they have been fetched again.
CREATE TABLE suspect_ranges (
  id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  chain_id     bigint NOT NULL REFERENCES chains,
  stream_id    integer NOT NULL REFERENCES streams,
  task         text NOT NULL,
  blocks       int8multirange NOT NULL,
  verification verification_level NOT NULL,  -- of the answers that are in doubt
  rpc_id       integer REFERENCES rpcs,      -- the liar that served them; null where two answers differ
  created_at   timestamptz NOT NULL DEFAULT now()
);

-- Blocks on one endpoint's word from which a sample has been drawn, so that a rerun draws no other.
CREATE TABLE sampled_ranges (
  stream_id integer NOT NULL REFERENCES streams,
  task      text NOT NULL,
  blocks    int8multirange NOT NULL,
  PRIMARY KEY (stream_id, task)
);

CREATE INDEX coverage_unconfirmed ON coverage (stream_id, task) WHERE NOT confirmed AND verification < 'receipts';

CREATE OR REPLACE VIEW stream_coverage AS
SELECT pairs.inner_id AS stream_id, c.task, int8range(c.from_block, c.to_block, '[]') AS blocks, c.verification, c.confirmed
FROM stream_containment pairs JOIN coverage c ON c.stream_id = pairs.outer_id;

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

-- Blocks that were stored, and that `--keep` or `drop` has removed. No run fetches them unless it names them.
CREATE TABLE removed_ranges (
  stream_id integer NOT NULL REFERENCES streams ON DELETE CASCADE,
  task      text NOT NULL,
  blocks    int8multirange NOT NULL,
  PRIMARY KEY (stream_id, task)
);

CREATE FUNCTION removed_blocks(stream integer, of_task text) RETURNS int8multirange
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $body$
BEGIN
  RETURN coalesce((SELECT blocks FROM removed_ranges WHERE stream_id = stream AND task = of_task), '{}');
END $body$;

-- A stream also wants its suspect blocks, even after an edit has retired it.
CREATE OR REPLACE VIEW stream_tasks AS
SELECT s.chain_id, s.id AS stream_id, s.name AS stream, t.task,
       t.wanted - removed_blocks(s.id, t.task) + t.suspect AS wanted, t.suspect
FROM streams s, LATERAL (
  SELECT task, range_agg(part) AS wanted, coalesce(range_agg(part) FILTER (WHERE is_suspect), '{}') AS suspect
  FROM (SELECT task, blocks, false FROM wanted_ranges WHERE stream_id = s.id
        UNION ALL SELECT task, blocks, true FROM suspect_ranges WHERE stream_id = s.id) AS r (task, blocks, is_suspect),
       unnest(blocks) AS part
  GROUP BY task) AS t;

-- The block from which each of the last revisions took children back, the newest first.
ALTER TABLE factories ADD rewound_from bigint[] NOT NULL DEFAULT '{}';

CREATE OR REPLACE VIEW gaps AS
SELECT s.chain_id, s.stream_id, s.stream, s.task, lower(gap) AS from_block, upper(gap) - 1 AS to_block
FROM stream_tasks s,
     unnest(s.wanted - (SELECT coalesce(range_agg(c.blocks), '{}') FROM stream_coverage c
                        WHERE c.stream_id = s.stream_id AND c.task = s.task) + s.suspect) AS gap;

-- Both are null where a change is to every stream, as a reorg is. With a task alone, it is to rows of no stream.
ALTER TABLE changes ADD stream_id integer REFERENCES streams, ADD task text,
  DROP CONSTRAINT changes_kind_check,
  ADD CONSTRAINT changes_kind_check CHECK (kind IN ('reorg', 'repair', 'redecode', 'settled'));
