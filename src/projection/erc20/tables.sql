CREATE TABLE erc20_balances (
  chain_id   bigint NOT NULL,
  token      text COLLATE "C" NOT NULL,
  holder     text COLLATE "C" NOT NULL,
  balance    numeric NOT NULL,
  projection text COLLATE "C" NOT NULL,
  PRIMARY KEY (token, holder, projection)
) WITH (fillfactor = 85);

CREATE INDEX ON erc20_balances (holder);
