CREATE TABLE erc721_owners (
  chain_id   bigint NOT NULL,
  token      text COLLATE "C" NOT NULL,
  token_id   numeric NOT NULL,
  owner      text COLLATE "C" NOT NULL,
  projection text COLLATE "C" NOT NULL,
  PRIMARY KEY (token, token_id, projection)
) WITH (fillfactor = 85);

CREATE INDEX ON erc721_owners (owner);
