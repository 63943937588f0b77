-- Hashes and addresses use the "C" collation, which sorts and indexes them several times faster.
-- On Aptos the "blocks" of streams, coverage, tasks and projections are ledger versions, for a handle too.

CREATE FUNCTION addr(pasted text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $body$
DECLARE
  digits text := substring(lower(pasted) FROM '^\s*(?:0x)?(?:0{24})?([0-9a-f]{40})\s*$');
BEGIN
  IF digits IS NULL THEN
    RAISE invalid_parameter_value USING MESSAGE = format('%L is not an address of 40 hex digits', pasted);
  END IF;
  RETURN '0x' || digits;
END
$body$;

CREATE FUNCTION aptos_addr(pasted text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $body$
DECLARE
  digits text := substring(lower(pasted) FROM '^\s*(?:0x)?([0-9a-f]{1,64})\s*$');
BEGIN
  IF digits IS NULL THEN
    RAISE invalid_parameter_value USING MESSAGE = format('%L is not an address of 1 to 64 hex digits', pasted);
  END IF;
  RETURN '0x' || lpad(digits, 64, '0');
END
$body$;

-- Gives every address in a Move type its 64 digits.
CREATE FUNCTION aptos_type(pasted text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $body$
  SELECT regexp_replace(regexp_replace(pasted, '\m0x([0-9a-f]{1,64})::', '0x' || repeat('0', 64) || '\1::', 'g'),
                        '\m0x0*([0-9a-f]{64})::', '0x\1::', 'g')
$body$;

CREATE TYPE verification_level AS ENUM ('checked', 'bloom', 'receipts');

CREATE TABLE chains (
  chain_id         bigint PRIMARY KEY,
  name             text NOT NULL,
  kind             text NOT NULL CHECK (kind IN ('evm', 'aptos')),
  head_block       bigint,
  finalized_block  bigint,
  partition_blocks bigint NOT NULL CHECK (partition_blocks > 0),
  -- The rest is the follower's. It renews `followed_at` every second, so an old one means that there is none.
  follow_state     text CHECK (follow_state IN ('following', 'stalled', 'forked', 'stopped')),
  follow_reason    text,
  followed_at      timestamptz,
  target_block     bigint,      -- how far --head lets it go
  head_seen_at     timestamptz, -- when the head last moved
  orphaned         int8range NOT NULL DEFAULT 'empty'  -- the heights above the head that a reorg has taken back
);

-- A rule that finds contracts in the events of others. Each announcement is {"topic", "topics", "word"}: a log
-- with that topic 0 and that many topics has the address in that word of its other topics and its data.
CREATE TABLE factories (
  id            integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  chain_id      bigint NOT NULL REFERENCES chains,
  parent_id     integer NOT NULL,          -- the stream of those events
  addresses     text[] NOT NULL,
  announcements jsonb NOT NULL,
  from_block    bigint NOT NULL,
  read_to       bigint NOT NULL,           -- the children are known up to here
  revision      bigint NOT NULL DEFAULT 0  -- counts the times that children were taken back
);

CREATE TABLE factory_children (
  factory_id   integer NOT NULL,
  address      text COLLATE "C" NOT NULL,
  block_number bigint NOT NULL,
  PRIMARY KEY (factory_id, address)
);
CREATE INDEX factory_children_blocks ON factory_children (factory_id, block_number);

-- Children that were taken back. Their rows go when the blocks are fetched again.
CREATE TABLE former_children (
  factory_id integer NOT NULL,
  address    text COLLATE "C" NOT NULL,
  PRIMARY KEY (factory_id, address)
);

-- A null list allows any value. A stream with a factory takes the logs of its children alone.
CREATE TABLE streams (
  id                  integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  chain_id            bigint NOT NULL REFERENCES chains,
  name                text NOT NULL,
  addresses           text[],
  topics_0            text[],
  topics_1            text[],
  topics_2            text[],
  topics_3            text[],
  factory_id          integer REFERENCES factories,
  wanted              int8multirange NOT NULL DEFAULT '{}',
  wanted_transactions int8multirange NOT NULL DEFAULT '{}',
  start_expression    text,    -- a follower's relative start, and the block that it meant the first time
  start_block         bigint,
  retired             boolean NOT NULL DEFAULT false,  -- its filter was edited; its coverage still counts
  -- The rest is the filter on Aptos.
  move_types             text[],  -- one without type arguments stands for all that have any
  move_addresses         text[],  -- where the type is declared
  handle_account         text,
  handle_struct          text,
  handle_field           text,
  handle_address         text,    -- these two are what its events carry
  handle_creation_number bigint,
  first_sequence_number  bigint,
  UNIQUE (chain_id, name)
);

-- The blocks that each stream wants, by task.
CREATE VIEW stream_tasks AS
SELECT s.chain_id, s.id AS stream_id, s.name AS stream, t.task, t.wanted
FROM streams s, LATERAL (VALUES ('events', s.wanted), ('transactions', s.wanted_transactions)) AS t (task, wanted)
WHERE NOT isempty(t.wanted);

CREATE TABLE rpcs (
  id               integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  chain_id         bigint NOT NULL REFERENCES chains,
  name             text NOT NULL,
  url              text NOT NULL,  -- masked
  active           boolean NOT NULL DEFAULT true,
  listed_in        text,           -- the file that names it
  listed_active    boolean,        -- what was last configured, so that a toggle outlasts a restart
  added            boolean NOT NULL DEFAULT false,  -- through the API, so every run of its chain uses it
  removed          boolean NOT NULL DEFAULT false,  -- its secrets are gone; coverage and history still name it
  named_on         text,           -- the host that last named it
  -- The same again if it is on loopback, and so serves no other.
  only_on          text GENERATED ALWAYS AS
                   (CASE WHEN url ~* '://(localhost|127(\.\d+){3}|\[::1\])(:|/|$)' THEN named_on END) STORED,
  slots            integer NOT NULL CHECK (slots > 0),
  rate             double precision CHECK (rate > 0),
  state            text,
  state_reason     text,
  last_block       bigint,
  earliest_block   bigint,
  max_range        bigint CHECK (max_range > 0),
  max_results      bigint CHECK (max_results > 0),
  max_batch        bigint CHECK (max_batch > 0),
  max_filter_size  bigint CHECK (max_filter_size > 0),
  max_rate         double precision CHECK (max_rate > 0),
  calls            bigint NOT NULL DEFAULT 0,
  blocks           bigint NOT NULL DEFAULT 0,
  errors           bigint NOT NULL DEFAULT 0,
  lies             bigint NOT NULL DEFAULT 0,
  latency_ms       double precision,
  last_error       text,
  quarantined_at   timestamptz,
  doubted_up_to    verification_level,  -- set from a lie until its coverage has been withdrawn
  updated_at       timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE rpc_secrets (
  rpc_id  integer PRIMARY KEY REFERENCES rpcs ON DELETE CASCADE,
  url     text NOT NULL,
  headers text[] NOT NULL DEFAULT '{}'
);

-- What each running process holds and wants of each endpoint. A row counts while its process holds an advisory lock.
CREATE SEQUENCE lease_processes;
CREATE UNLOGGED TABLE leases (
  process      bigint NOT NULL,
  chain_id     bigint NOT NULL,
  rpc_id       integer NOT NULL,
  slots        integer NOT NULL,
  in_use       integer NOT NULL,
  wanted       integer NOT NULL,
  rate_wanted  integer NOT NULL,  -- in percent
  for_head     boolean NOT NULL,
  paused_until timestamptz,       -- as the endpoint asked when it refused this process
  since        timestamptz NOT NULL DEFAULT now(),  -- when it got slots, or began to wait for one
  PRIMARY KEY (process, rpc_id)
);

CREATE TABLE declarations (
  id          integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  origin      text NOT NULL CHECK (origin IN ('abi', 'library', 'import', 'signature')),
  source      text NOT NULL,  -- the ABI's name or the library's protocol
  topic       text COLLATE "C" NOT NULL,
  name        text NOT NULL,
  signature   text NOT NULL,
  declaration text NOT NULL,
  parameters  jsonb NOT NULL,
  anonymous   boolean NOT NULL,
  fingerprint bytea NOT NULL UNIQUE,  -- of origin, source and declaration, which may be too long to index
  -- Declarations of one shape give a log the same parameters, whatever they call them.
  shape       text GENERATED ALWAYS AS (topic || CASE WHEN anonymous THEN ' anonymous ' ELSE ' ' END
                                              || jsonb_path_query_array(parameters, '$[*].indexed')::text) STORED,
  used        boolean NOT NULL DEFAULT false  -- it has decoded a log
);
CREATE INDEX declarations_shape ON declarations USING hash (shape);

-- The event that each typed view shows. A row outlasts its view, so that no other event gets the name.
CREATE TABLE view_names (
  name           text PRIMARY KEY,
  declaration_id integer NOT NULL REFERENCES declarations
);

-- The parameters that get an index on every partition of their chain.
CREATE TABLE parameter_indexes (
  id         integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  chain_id   bigint NOT NULL REFERENCES chains,
  topic      text COLLATE "C" NOT NULL,
  event_name text NOT NULL,
  anonymous  boolean NOT NULL,
  position   integer NOT NULL CHECK (position > 0),
  kind       text NOT NULL CHECK (kind IN ('number', 'boolean', 'word', 'text')),
  UNIQUE (chain_id, topic, anonymous, position, kind)
);

CREATE TABLE abis (
  name            text PRIMARY KEY,
  declaration_ids integer[] NOT NULL,
  updated_at      timestamptz NOT NULL DEFAULT now()
);

-- Where an ABI applies. A null address stands for every contract of the chain; with a factory, its views show
-- only that factory and its children.
CREATE TABLE abi_scopes (
  abi        text NOT NULL REFERENCES abis ON DELETE CASCADE,
  chain_id   bigint NOT NULL REFERENCES chains,
  address    text COLLATE "C",
  factory_id integer REFERENCES factories
);
CREATE UNIQUE INDEX abi_scopes_key ON abi_scopes (abi, chain_id, coalesce(address, ''), coalesce(factory_id, 0));

-- Counts changes to the two tables above, so that a process can tell that it decoded with older ones.
CREATE TABLE abi_revision (revision bigint NOT NULL);
INSERT INTO abi_revision VALUES (0);

-- A null signature records that 4byte did not know the topic.
CREATE TABLE signatures (
  topic        text COLLATE "C" PRIMARY KEY,
  signature    text,
  declarations text[] NOT NULL DEFAULT '{}',
  origin       text NOT NULL CHECK (origin IN ('4byte', 'import')),
  checked_at   timestamptz NOT NULL DEFAULT now()
);

-- The partitions and their secondary indexes are made by ethidx as it writes.
CREATE TABLE events (
  chain_id          bigint NOT NULL,
  block_number      bigint NOT NULL,
  transaction_index bigint NOT NULL,
  log_index         bigint NOT NULL,
  block_timestamp   timestamptz NOT NULL,
  block_hash        text COLLATE "C" NOT NULL,
  transaction_hash  text COLLATE "C" NOT NULL,
  contract_address  text COLLATE "C" NOT NULL,
  event_signature   text COLLATE "C",
  topic_1           text COLLATE "C",
  topic_2           text COLLATE "C",
  topic_3           text COLLATE "C",
  data              bytea NOT NULL,
  event_name        text,
  declaration_id    integer,
  decoding          text NOT NULL,
  param_1  text, param_2  text, param_3  text, param_4  text, param_5  text,
  param_6  text, param_7  text, param_8  text, param_9  text, param_10 text,
  param_11 text, param_12 text, param_13 text, param_14 text, param_15 text,
  param_16 text, param_17 text, param_18 text, param_19 text, param_20 text,
  extra_params      jsonb,
  PRIMARY KEY (chain_id, block_number, transaction_index, log_index)
) PARTITION BY LIST (chain_id);

-- Partitioned like `events`. What a transaction's type or its chain does not have is null.
CREATE TABLE transactions (
  chain_id                 bigint NOT NULL,
  block_number             bigint NOT NULL,
  transaction_index        bigint NOT NULL,
  block_timestamp          timestamptz NOT NULL,
  gas_used                 bigint NOT NULL,
  type                     integer NOT NULL,
  status                   integer,
  block_hash               text COLLATE "C" NOT NULL,
  transaction_hash         text COLLATE "C" NOT NULL,
  from_address             text COLLATE "C" NOT NULL,
  to_address               text COLLATE "C",
  contract_address         text COLLATE "C",  -- the one that it created
  value                    numeric NOT NULL,
  input                    bytea NOT NULL,
  nonce                    numeric,
  gas_limit                numeric,
  gas_price                numeric,
  max_fee_per_gas          numeric,
  max_priority_fee_per_gas numeric,
  effective_gas_price      numeric,
  max_fee_per_blob_gas     numeric,
  blob_gas_used            numeric,
  blob_gas_price           numeric,
  l1_fee                   numeric,
  -- The streams that chose it. Unlike an event, the row cannot be tried against their filters.
  stream_ids               integer[] NOT NULL,
  PRIMARY KEY (chain_id, block_number, transaction_index)
) PARTITION BY LIST (chain_id);

-- A module event has the account 0x0, and 0 for both numbers.
CREATE TABLE aptos_events (
  chain_id         bigint NOT NULL,
  version          bigint NOT NULL,
  event_index      bigint NOT NULL,  -- among all the events of its transaction
  block_timestamp  timestamptz NOT NULL,
  creation_number  bigint NOT NULL,
  sequence_number  bigint NOT NULL,
  transaction_hash text COLLATE "C" NOT NULL,
  type             text COLLATE "C" NOT NULL,
  account_address  text COLLATE "C" NOT NULL,
  data             jsonb NOT NULL,
  PRIMARY KEY (chain_id, version, event_index)
);
CREATE INDEX aptos_events_handle ON aptos_events (account_address, creation_number, version, sequence_number);
-- A type with its arguments may be too long for a B-tree.
CREATE INDEX aptos_events_type ON aptos_events (split_part(type, '<', 1), version);
CREATE INDEX aptos_events_transaction ON aptos_events (transaction_hash);
CREATE INDEX aptos_events_time ON aptos_events (block_timestamp);

CREATE FUNCTION aptos_stream_selects(s streams, e aptos_events) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body$
  SELECT e.chain_id = s.chain_id
     AND (s.move_types IS NULL OR e.type = ANY (s.move_types) OR split_part(e.type, '<', 1) = ANY (s.move_types))
     AND (s.move_addresses IS NULL OR split_part(e.type, ':', 1) = ANY (s.move_addresses))
     AND (s.handle_field IS NULL OR e.account_address = s.handle_address
          AND e.creation_number = s.handle_creation_number AND e.sequence_number >= s.first_sequence_number)
$body$;

CREATE VIEW aptos_stream_events AS
SELECT s.id AS stream_id, e.* FROM streams s JOIN aptos_events e ON aptos_stream_selects(s, e);

CREATE TABLE coverage (
  chain_id     bigint NOT NULL,
  stream_id    integer NOT NULL REFERENCES streams,
  task         text NOT NULL,
  from_block   bigint NOT NULL,
  to_block     bigint NOT NULL CHECK (to_block >= from_block),
  verification verification_level NOT NULL,
  rpc_id       integer REFERENCES rpcs ON DELETE SET NULL,
  merged_from  integer[],                       -- instead, once the rows of several endpoints are merged
  confirmed    boolean NOT NULL DEFAULT false,  -- a second endpoint had the same block hash
  PRIMARY KEY (stream_id, task, from_block)
);
CREATE INDEX coverage_blocks ON coverage USING gist (int8range(from_block, to_block, '[]'));

-- Pairs in which the outer stream selects every log that the inner one does. Each stream contains itself.
CREATE VIEW stream_containment AS
SELECT o.id AS outer_id, i.id AS inner_id
FROM streams o JOIN streams i USING (chain_id)
WHERE o.id = i.id
   OR (o.addresses IS NULL OR o.addresses @> i.addresses)
  AND (o.factory_id IS NULL OR o.factory_id = i.factory_id)
  AND (o.topics_0 IS NULL OR o.topics_0 @> i.topics_0)
  AND (o.topics_1 IS NULL OR o.topics_1 @> i.topics_1)
  AND (o.topics_2 IS NULL OR o.topics_2 @> i.topics_2)
  AND (o.topics_3 IS NULL OR o.topics_3 @> i.topics_3)
  AND (o.move_types IS NULL OR o.move_types @> i.move_types)
  AND (o.move_addresses IS NULL OR o.move_addresses @> i.move_addresses)
  AND (o.handle_field IS NULL OR o.handle_address = i.handle_address
       AND o.handle_creation_number = i.handle_creation_number AND o.first_sequence_number <= i.first_sequence_number);

-- The coverage that counts for each stream: its own, and that of the streams that contain it.
CREATE VIEW stream_coverage AS
SELECT pairs.inner_id AS stream_id, c.task, int8range(c.from_block, c.to_block, '[]') AS blocks, c.verification
FROM stream_containment pairs JOIN coverage c ON c.stream_id = pairs.outer_id;

CREATE VIEW gaps AS
SELECT s.chain_id, s.stream_id, s.stream, s.task, lower(gap) AS from_block, upper(gap) - 1 AS to_block
FROM stream_tasks s,
     unnest(s.wanted - (SELECT coalesce(range_agg(c.blocks), '{}') FROM stream_coverage c
                        WHERE c.stream_id = s.stream_id AND c.task = s.task)) AS gap;

-- A row lives only inside a writer's transaction: inserting one waits for every writer that overlaps it.
CREATE UNLOGGED TABLE range_locks (
  chain  int8range NOT NULL,
  blocks int8range NOT NULL,
  EXCLUDE USING gist (chain WITH &&, blocks WITH &&)
);

-- The hashes of blocks that were not yet final, by which a reorg is found. A follower keeps some that have
-- become final, to notice a fork below finality.
CREATE TABLE unfinalized_blocks (
  chain_id     bigint NOT NULL REFERENCES chains,
  block_number bigint NOT NULL,
  block_hash   text COLLATE "C" NOT NULL,
  parent_hash  text COLLATE "C" NOT NULL,
  final        boolean NOT NULL DEFAULT false,
  PRIMARY KEY (chain_id, block_number)
);

CREATE TABLE changes (
  id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  chain_id   bigint NOT NULL REFERENCES chains,
  kind       text NOT NULL CHECK (kind IN ('reorg', 'repair', 'redecode')),
  from_block bigint NOT NULL,
  to_block   bigint NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now()
);

-- Rows to decode again. The topic '*' stands for all. `revision` shows that an entry grew while it was worked on.
CREATE TABLE decode_backlog (
  chain_id         bigint NOT NULL REFERENCES chains,
  topic            text COLLATE "C" NOT NULL,
  awaits_signature boolean NOT NULL,
  from_block       bigint NOT NULL,
  to_block         bigint NOT NULL,
  revision         bigint GENERATED BY DEFAULT AS IDENTITY,
  PRIMARY KEY (chain_id, topic, awaits_signature)
);

CREATE TABLE dead_tasks (
  id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  chain_id     bigint NOT NULL REFERENCES chains,
  stream_id    integer NOT NULL REFERENCES streams,
  task         text NOT NULL,
  from_block   bigint NOT NULL,
  to_block     bigint NOT NULL,
  verification verification_level NOT NULL,  -- the least that was asked for
  attempts     integer NOT NULL,
  error        text NOT NULL,
  requeued     boolean NOT NULL DEFAULT false,  -- a run that wants these blocks is to try them again
  created_at   timestamptz NOT NULL DEFAULT now()
);

-- Planned tasks carry it, so that a worker knows those of another database on the same queues.
CREATE TABLE database_identity (id uuid NOT NULL);
INSERT INTO database_identity VALUES (gen_random_uuid());

-- The processes that take tasks from RabbitMQ. The broker does not tell which tasks they hold, and a planner
-- must not take those for lost.
CREATE TABLE worker_processes (
  name     text NOT NULL,     -- host and process id
  chain_id bigint NOT NULL REFERENCES chains,
  threads  integer NOT NULL,  -- 0 while it can reach no endpoint
  storing  boolean NOT NULL,  -- rows are waiting for their commit
  in_hand  jsonb NOT NULL,    -- [{chain_id, stream, task, from_block, to_block}]
  seen_at  timestamptz NOT NULL,
  PRIMARY KEY (name, chain_id)
);

CREATE VIEW live_worker_processes AS SELECT * FROM worker_processes WHERE seen_at > now() - interval '5 s';

CREATE TABLE system_metrics (
  id                integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  chain_id          bigint NOT NULL REFERENCES chains,
  status            text NOT NULL DEFAULT 'running'
                    CHECK (status IN ('running', 'completed', 'incomplete', 'interrupted', 'failed')),
  plans             boolean NOT NULL DEFAULT true,  -- false for `ethidx worker`
  blocks            bigint NOT NULL DEFAULT 0,
  events            bigint NOT NULL DEFAULT 0,
  failed_workers    bigint NOT NULL DEFAULT 0,
  blocks_per_second double precision NOT NULL DEFAULT 0,
  started_at        timestamptz NOT NULL DEFAULT now(),
  ended_at          timestamptz,
  duration          interval NOT NULL DEFAULT '0'
);
CREATE INDEX system_metrics_chain ON system_metrics (chain_id, id);
CREATE INDEX system_metrics_running ON system_metrics (id) WHERE status = 'running';

CREATE TABLE consumer_metrics (
  run_id     integer NOT NULL REFERENCES system_metrics ON DELETE CASCADE,
  execution  bigint NOT NULL,
  worker     text NOT NULL,
  rpc_id     integer REFERENCES rpcs ON DELETE SET NULL,
  status     text NOT NULL CHECK (status IN ('processing', 'completed', 'failed')),
  blocks     bigint NOT NULL,
  events     bigint NOT NULL,
  retries    bigint NOT NULL,
  started_at timestamptz NOT NULL,
  ended_at   timestamptz,
  duration   interval NOT NULL,
  error      text,
  executions bigint NOT NULL DEFAULT 1,  -- more, once old rows are merged
  PRIMARY KEY (run_id, execution)
);

-- What a run did in each second. As rows age they are merged into longer steps.
CREATE TABLE run_samples (
  id               bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  chain_id         bigint NOT NULL REFERENCES chains,
  run_id           integer NOT NULL REFERENCES system_metrics ON DELETE CASCADE,
  sampled_at       timestamptz NOT NULL,
  step_seconds     integer NOT NULL,
  seconds          double precision NOT NULL,  -- how much of the step the run was alive for
  blocks           bigint NOT NULL,
  events           bigint NOT NULL,
  calls            bigint NOT NULL,
  errors           bigint NOT NULL,
  timed_calls      bigint NOT NULL,
  latency_total_ms double precision NOT NULL,  -- of the timed calls
  streams          jsonb                       -- [{stream_id, task, blocks, rows}], until the row is merged
);
CREATE INDEX run_samples_time ON run_samples (sampled_at);

-- The endpoints' use, until a run takes it into a sample. So two runs of one chain count each call once.
CREATE TABLE unsampled_calls (
  id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  chain_id    bigint NOT NULL,
  calls       bigint NOT NULL,
  errors      bigint NOT NULL,
  latency_ms  double precision,
  reported_at timestamptz NOT NULL DEFAULT now()
);

-- The requests that failed. Old rows of one endpoint and cause are merged, and keep the newest message.
CREATE TABLE failures (
  id        bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
  chain_id  bigint NOT NULL REFERENCES chains,
  rpc_id    integer REFERENCES rpcs ON DELETE SET NULL,
  cause     text NOT NULL,
  message   text NOT NULL,
  count     bigint NOT NULL,
  first_at  timestamptz NOT NULL DEFAULT now(),
  failed_at timestamptz NOT NULL DEFAULT now()
);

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
LATERAL (SELECT min(split_part(name, '@', 1)) AS edited FROM streams WHERE id = ANY (stream_ids) AND retired) AS e,
LATERAL (SELECT CASE
           WHEN edited IS NOT NULL THEN format('the stream %s was edited; run the projection with it, or drop the projection', edited)
           WHEN unheld THEN format('no endpoint holds %s of the stream %s; name an archive node, or start the stream after them',
                                   named_gap, stream)
           WHEN given_up @> lower(gap) THEN format('%s of the stream %s were given up; run `ethidx retry`', named_gap, stream)
           WHEN NOT wanted @> lower(gap) AND NOT isempty(wanted) AND lower(gap) < wanted_end
             THEN format('no run has asked for %s of the stream %s; index them', named_gap, stream) END AS obstacle) AS o,
LATERAL (SELECT CASE WHEN p.error IS NOT NULL THEN 'failed'
                     WHEN p.applied < reach_block
                       OR EXISTS (SELECT FROM projection_rewinds WHERE projection = p.name) THEN 'applying'
                     WHEN edited IS NULL AND (goal_block IS NULL OR p.applied >= goal_block) THEN 'current'
                     WHEN obstacle IS NOT NULL THEN 'blocked'
                     ELSE 'waiting' END AS state) AS s;
