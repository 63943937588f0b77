CREATE TABLE erc20_balances (
  chain_id   bigint NOT NULL,
  token      text COLLATE "C" NOT NULL,
  holder     text COLLATE "C" NOT NULL,
  balance    numeric NOT NULL,
  projection text COLLATE "C" NOT NULL,
  PRIMARY KEY (token, holder, projection)
) WITH (fillfactor = 85);

CREATE INDEX ON erc20_balances (holder);

-- Takes the place of erc20_balances for a token whose rows there are another projection's.
CREATE TABLE erc20_projection_spares (
  chain_id   bigint NOT NULL,
  token      text COLLATE "C" NOT NULL,
  holder     text COLLATE "C" NOT NULL,
  balance    numeric NOT NULL,
  projection text COLLATE "C" NOT NULL,
  PRIMARY KEY (token, holder, projection)
) WITH (fillfactor = 85);

-- What a projection has seen of each contract.
CREATE TABLE erc20_projection_tokens (
  chain_id        bigint NOT NULL,
  token           text COLLATE "C" NOT NULL,
  projection      text COLLATE "C" NOT NULL,
  shown           boolean NOT NULL,  -- its balances are in erc20_balances, and not among the spares
  first_block     bigint NOT NULL,
  events          bigint NOT NULL DEFAULT 0,
  kinds           text[] NOT NULL DEFAULT '{}',  -- of transfer, mint, burn, deposit and withdrawal
  counts_deposits boolean NOT NULL DEFAULT false,
  PRIMARY KEY (token, projection)
) WITH (fillfactor = 50);

-- Deposits less withdrawals. They are kept apart too, since a later event may show whether they are balances.
CREATE TABLE erc20_projection_deposits (
  token      text COLLATE "C" NOT NULL,
  holder     text COLLATE "C" NOT NULL,
  amount     numeric NOT NULL,
  projection text COLLATE "C" NOT NULL,
  PRIMARY KEY (token, holder, projection)
) WITH (fillfactor = 85);
