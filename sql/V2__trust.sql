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

-- A stream also wants its suspect blocks, even after an edit has retired it.
CREATE OR REPLACE VIEW stream_tasks AS
SELECT s.chain_id, s.id AS stream_id, s.name AS stream, t.task, t.wanted + doubt.suspect AS wanted, doubt.suspect
FROM streams s, LATERAL (VALUES ('events', s.wanted), ('transactions', s.wanted_transactions)) AS t (task, wanted),
     LATERAL (SELECT coalesce(range_agg(part), '{}') AS suspect
              FROM suspect_ranges r, unnest(r.blocks) AS part WHERE r.stream_id = s.id AND r.task = t.task) AS doubt
WHERE NOT isempty(t.wanted + doubt.suspect);

CREATE OR REPLACE VIEW gaps AS
SELECT s.chain_id, s.stream_id, s.stream, s.task, lower(gap) AS from_block, upper(gap) - 1 AS to_block
FROM stream_tasks s,
     unnest(s.wanted - (SELECT coalesce(range_agg(c.blocks), '{}') FROM stream_coverage c
                        WHERE c.stream_id = s.stream_id AND c.task = s.task) + s.suspect) AS gap;

-- Both are null where a change is to every stream, as a reorg is. With a task alone, it is to rows of no stream.
ALTER TABLE changes ADD stream_id integer REFERENCES streams, ADD task text,
  DROP CONSTRAINT changes_kind_check,
  ADD CONSTRAINT changes_kind_check CHECK (kind IN ('reorg', 'repair', 'redecode', 'settled'));

-- A projection goes back only for the events of its own streams, and of their factories.
CREATE OR REPLACE FUNCTION projection_note_change() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $body$
BEGIN
  INSERT INTO projection_rewinds
  SELECT p.name, NEW.from_block FROM projections p
  WHERE p.chain_id = NEW.chain_id AND NEW.kind <> 'settled' AND coalesce(NEW.task, 'events') = 'events' AND EXISTS (
    SELECT FROM unnest(p.stream_ids, p.first_blocks) AS own (id, first_block)
    JOIN streams s USING (id) LEFT JOIN factories f ON f.id = s.factory_id
    WHERE NEW.to_block >= own.first_block AND (NEW.task IS NULL OR NEW.stream_id IN (s.id, f.parent_id)));
  RETURN NULL;
END
$body$;
