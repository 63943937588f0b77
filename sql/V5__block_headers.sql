-- The task `blocks`. A column is null where the chain's headers lack that field.
CREATE TABLE block_headers (
  chain_id          bigint NOT NULL,
  block_number      bigint NOT NULL,
  block_hash        text COLLATE "C" NOT NULL,
  parent_hash       text COLLATE "C" NOT NULL,
  block_timestamp   timestamptz NOT NULL,
  miner             text COLLATE "C",
  gas_used          numeric,
  gas_limit         numeric,
  base_fee_per_gas  numeric,
  transaction_count integer NOT NULL,
  blob_gas_used     numeric,
  excess_blob_gas   numeric,
  difficulty        numeric,
  state_root        text COLLATE "C",
  transactions_root text COLLATE "C",
  receipts_root     text COLLATE "C",
  extra_data        bytea,
  PRIMARY KEY (chain_id, block_number)
) PARTITION BY LIST (chain_id);
