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
