CREATE TABLE erc1155_balances (
  chain_id   bigint NOT NULL,
  token      text COLLATE "C" NOT NULL,
  token_id   numeric NOT NULL,
  holder     text COLLATE "C" NOT NULL,
  balance    numeric NOT NULL,
  projection text COLLATE "C" NOT NULL,
  PRIMARY KEY (token, token_id, holder, projection)
) WITH (fillfactor = 85);

CREATE INDEX ON erc1155_balances (holder);
