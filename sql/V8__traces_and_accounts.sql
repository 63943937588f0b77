-- Neither column has a default, so no row is rewritten. `ethidx redecode` fills them for stored rows.
ALTER TABLE transactions ADD method text, ADD arguments jsonb;

-- The task `traces`. A path of 1,024 steps is too long for an index, so the key has `trace_index` instead.
CREATE TABLE transaction_traces (
  chain_id          bigint NOT NULL,
  block_number      bigint NOT NULL,
  transaction_index bigint NOT NULL,
  block_timestamp   timestamptz NOT NULL,
  trace_index       integer NOT NULL,  -- from 0 in each transaction, in the order in which the calls began
  trace_address     integer[] NOT NULL,
  block_hash        text COLLATE "C" NOT NULL,
  transaction_hash  text COLLATE "C" NOT NULL,
  type              text NOT NULL,
  from_address      text COLLATE "C" NOT NULL,
  to_address        text COLLATE "C",
  value             numeric NOT NULL,
  input             bytea NOT NULL,
  output            bytea NOT NULL,
  gas_used          bigint,
  error             text,
  reverted          boolean NOT NULL,
  method            text,
  arguments         jsonb,
  stream_ids        integer[] NOT NULL,
  PRIMARY KEY (chain_id, block_number, transaction_index, trace_index)
) PARTITION BY LIST (chain_id);

-- The same task stores these.
CREATE TABLE withdrawals (
  chain_id         bigint NOT NULL,
  block_number     bigint NOT NULL,
  withdrawal_index bigint NOT NULL,
  validator_index  bigint NOT NULL,
  block_timestamp  timestamptz NOT NULL,
  block_hash       text COLLATE "C" NOT NULL,
  to_address       text COLLATE "C" NOT NULL,
  value            numeric NOT NULL,  -- in wei
  stream_ids       integer[] NOT NULL,
  PRIMARY KEY (chain_id, block_number, withdrawal_index)
);
CREATE INDEX withdrawals_to ON withdrawals (to_address, block_number);

CREATE VIEW native_transfers AS
SELECT chain_id, block_number, transaction_hash, from_address, to_address, value,
       CASE trace_index WHEN 0 THEN 'transaction' ELSE 'internal' END AS kind,
       block_timestamp, transaction_index, trace_address, NULL::bigint AS withdrawal_index
FROM transaction_traces
WHERE value > 0 AND NOT reverted AND type IN ('call', 'create', 'create2', 'selfdestruct')
UNION ALL
SELECT chain_id, block_number, NULL, NULL, to_address, value, 'withdrawal', block_timestamp, NULL, NULL, withdrawal_index
FROM withdrawals WHERE value > 0;

ALTER TABLE abis ADD functions text[] NOT NULL DEFAULT '{}';

ALTER TABLE streams ADD accounts text[], ADD only_sent boolean NOT NULL DEFAULT false;

-- The list `accounts` has each of them twice: as an address, and as a topic.
CREATE OR REPLACE FUNCTION values_of_stream(s streams) RETURNS TABLE (list text, value text)
LANGUAGE sql IMMUTABLE AS $body$
  SELECT DISTINCT name, unnest(items)
  FROM (VALUES ('addresses', s.addresses), ('topics_0', s.topics_0), ('topics_1', s.topics_1),
               ('topics_2', s.topics_2), ('topics_3', s.topics_3), ('accounts', s.accounts),
               ('accounts', ARRAY(SELECT '0x' || lpad(substr(account, 3), 64, '0') FROM unnest(s.accounts) AS account))
       ) AS lists (name, items)
$body$;

CREATE FUNCTION stream_involves(stream integer, named text[]) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT SET enable_seqscan = off AS $body$
BEGIN
  RETURN EXISTS (SELECT FROM stream_values
                 WHERE stream_id = stream AND list = 'accounts' AND value = ANY (named COLLATE "C"));
END
$body$;

-- A stream without accounts selects transactions by their logs, so it has an account's only if it has no filter.
CREATE OR REPLACE VIEW stream_containment AS
SELECT o.id AS outer_id, i.id AS inner_id
FROM streams o JOIN streams i USING (chain_id)
WHERE o.id = i.id
   OR (o.addresses IS NULL OR CASE WHEN pg_column_size(i.addresses) < 1000 THEN o.addresses @> i.addresses
                                  ELSE list_contains(o.addresses, i.addresses) END)
  AND (o.factory_id IS NULL OR o.factory_id = i.factory_id)
  AND (o.topics_0 IS NULL OR CASE WHEN pg_column_size(i.topics_0) < 1000 THEN o.topics_0 @> i.topics_0
                                  ELSE list_contains(o.topics_0, i.topics_0) END)
  AND (o.topics_1 IS NULL OR CASE WHEN pg_column_size(i.topics_1) < 1000 THEN o.topics_1 @> i.topics_1
                                  ELSE list_contains(o.topics_1, i.topics_1) END)
  AND (o.topics_2 IS NULL OR CASE WHEN pg_column_size(i.topics_2) < 1000 THEN o.topics_2 @> i.topics_2
                                  ELSE list_contains(o.topics_2, i.topics_2) END)
  AND (o.topics_3 IS NULL OR CASE WHEN pg_column_size(i.topics_3) < 1000 THEN o.topics_3 @> i.topics_3
                                  ELSE list_contains(o.topics_3, i.topics_3) END)
  AND CASE WHEN o.accounts IS NULL
           THEN i.accounts IS NULL
             OR num_nonnulls(o.addresses, o.factory_id, o.topics_0, o.topics_1, o.topics_2, o.topics_3) = 0
           ELSE list_contains(o.accounts, i.accounts) AND (i.only_sent OR NOT o.only_sent) END
  AND (o.move_types IS NULL OR o.move_types @> i.move_types)
  AND (o.move_addresses IS NULL OR o.move_addresses @> i.move_addresses)
  AND (o.handle_field IS NULL OR o.handle_address = i.handle_address
       AND o.handle_creation_number = i.handle_creation_number AND o.first_sequence_number <= i.first_sequence_number);
