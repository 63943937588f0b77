CREATE TABLE token_metadata (
  chain_id bigint NOT NULL REFERENCES chains,
  address  text COLLATE "C" NOT NULL,
  standard text NOT NULL CHECK (standard IN ('erc20', 'erc721', 'erc1155')),
  name     text,
  symbol   text,
  decimals integer,
  PRIMARY KEY (chain_id, address)
);

CREATE TABLE pool_metadata (
  chain_id bigint NOT NULL REFERENCES chains,
  address  text COLLATE "C" NOT NULL,
  factory  text COLLATE "C",
  token0   text COLLATE "C" NOT NULL,
  token1   text COLLATE "C" NOT NULL,
  fee      integer,
  PRIMARY KEY (chain_id, address)
);

-- The contracts that stored events come from, those that streams name, and the tokens of pools.
CREATE TABLE seen_contracts (
  chain_id      bigint NOT NULL REFERENCES chains,
  address       text COLLATE "C" NOT NULL,
  id            bigint GENERATED ALWAYS AS IDENTITY,  -- another if a reorg has removed it in between
  first_block   bigint,  -- of its stored events, or of its pool's
  last_block    bigint,
  standard      text,    -- of the token that its events show it to be; 'either' of erc20 and erc721
  is_pool       boolean NOT NULL DEFAULT false,
  metadata_due  boolean NOT NULL DEFAULT false,
  undecoded     bigint NOT NULL DEFAULT 0,  -- its logs that were `none` or `guessed`
  looked_up_at  timestamptz,                -- when the explorers last answered for it
  inspected_at  timestamptz,                -- when the chain was asked whether it is a proxy
  proxy_kind    text,
  history_due   boolean NOT NULL DEFAULT true,  -- it has new events, before which it may have been upgraded
  upgrade_seen  boolean NOT NULL DEFAULT false, -- one of those says so
  PRIMARY KEY (chain_id, address)
) WITH (fillfactor = 70);
CREATE INDEX seen_contracts_first ON seen_contracts (chain_id, first_block);
CREATE INDEX seen_contracts_due ON seen_contracts (chain_id) WHERE metadata_due;
CREATE INDEX seen_contracts_undecoded ON seen_contracts (chain_id, undecoded) WHERE undecoded > 0;
CREATE INDEX seen_contracts_inspected ON seen_contracts (chain_id) WHERE inspected_at IS NOT NULL;

-- The blocks of each stream that have been read for the table above.
CREATE TABLE surveyed_ranges (
  stream_id integer PRIMARY KEY REFERENCES streams ON DELETE CASCADE,
  blocks    int8multirange NOT NULL
);

-- Blocks whose rows have changed are read again.
CREATE FUNCTION survey_again() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $body$
BEGIN
  UPDATE surveyed_ranges SET blocks = blocks - int8multirange(int8range(NEW.from_block, NEW.to_block, '[]'))
  FROM streams s WHERE s.id = stream_id AND s.chain_id = NEW.chain_id;
  RETURN NULL;
END
$body$;
CREATE TRIGGER survey_again AFTER INSERT ON changes FOR EACH ROW
  WHEN (NEW.kind <> 'redecode') EXECUTE FUNCTION survey_again();

-- A contract had no code before that block. If `is_exact`, it was deployed in it.
CREATE TABLE contract_deployments (
  chain_id     bigint NOT NULL REFERENCES chains,
  address      text COLLATE "C" NOT NULL,
  block_number bigint NOT NULL,
  is_exact     boolean NOT NULL,
  PRIMARY KEY (chain_id, address)
);

ALTER TABLE declarations DROP CONSTRAINT declarations_origin_check,
  ADD CONSTRAINT declarations_origin_check CHECK (origin IN ('abi', 'explorer', 'library', 'import', 'signature'));

-- What the explorers know of an address. A null `abi` records that it was not verified.
CREATE TABLE explorer_contracts (
  chain_id        bigint NOT NULL REFERENCES chains,
  address         text COLLATE "C" NOT NULL,
  name            text,
  abi             json,
  explorer        text,
  declaration_ids integer[] NOT NULL,
  implementations text[] NOT NULL,  -- today's, if the explorer takes it for a proxy
  checked_at      timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (chain_id, address)
);

-- What is known of a proxy's implementations: those at the end of a block, or those that a log has announced.
CREATE TABLE proxy_readings (
  chain_id        bigint NOT NULL REFERENCES chains,
  address         text COLLATE "C" NOT NULL,
  block_number    bigint NOT NULL,
  log_index       bigint NOT NULL,  -- -1 for the end of the block
  implementations text[] NOT NULL,
  PRIMARY KEY (chain_id, address, block_number, log_index)
);
CREATE INDEX proxy_readings_blocks ON proxy_readings (chain_id, block_number);

-- Whose ABI decodes a contract's logs, from one log up to another. A contract is its own implementation too.
CREATE TABLE contract_implementations (
  chain_id        bigint NOT NULL REFERENCES chains,
  address         text COLLATE "C" NOT NULL,
  implementation  text COLLATE "C" NOT NULL,
  from_block      bigint NOT NULL,
  from_log_index  bigint NOT NULL,
  until_block     bigint,  -- null while it lasts
  until_log_index bigint,
  known_from      bigint NOT NULL,  -- before that block it is only assumed, for lack of old state
  PRIMARY KEY (chain_id, address, implementation, from_block, from_log_index)
);

CREATE VIEW verified_declarations AS
SELECT i.chain_id, i.address, d.id, d.used
FROM contract_implementations i
JOIN explorer_contracts c ON (c.chain_id, c.address) = (i.chain_id, i.implementation)
JOIN declarations d ON d.id = ANY (c.declaration_ids);

-- The answers that projections have used. A null `output` is a revert.
CREATE TABLE contract_calls (
  chain_id         bigint NOT NULL REFERENCES chains,
  block_number     bigint NOT NULL,
  block_hash       text COLLATE "C" NOT NULL,
  contract_address text COLLATE "C" NOT NULL,
  input            bytea NOT NULL,
  output           bytea,
  digest           bytea NOT NULL,  -- of the hash, the contract and the input, which may be too long to index
  PRIMARY KEY (chain_id, block_number, digest)
);

-- The headers that were read to find where periods end.
CREATE TABLE block_times (
  chain_id        bigint NOT NULL REFERENCES chains,
  block_number    bigint NOT NULL,
  block_hash      text COLLATE "C" NOT NULL,
  block_timestamp timestamptz NOT NULL,
  PRIMARY KEY (chain_id, block_number)
);

-- Whether the files that run by time have run for the periods that end with the block `applied`. Otherwise they do so
-- at the start of the next.
ALTER TABLE projections ADD periods_closed boolean NOT NULL DEFAULT false;

-- What came of comparing some of a token's balances with its `balanceOf`.
CREATE TABLE erc20_checks (
  chain_id     bigint NOT NULL REFERENCES chains,
  token        text COLLATE "C" NOT NULL,
  block_number bigint NOT NULL,
  holders      integer NOT NULL,  -- how many were compared
  differs      boolean NOT NULL,
  holder       text COLLATE "C",  -- one that differs, with its two figures
  balance      numeric,
  balance_of   numeric,
  checked_at   timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (chain_id, token)
);
