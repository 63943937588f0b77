-- What a projection has seen of each contract.
CREATE TABLE STANDARD_projection_tokens (
  chain_id    bigint NOT NULL,
  token       text COLLATE "C" NOT NULL,
  projection  text COLLATE "C" NOT NULL,
  shown       boolean NOT NULL,  -- its rows are in HOLDINGS, and not among the spares
  first_block bigint NOT NULL,
  events      bigint NOT NULL DEFAULT 0,
  PRIMARY KEY (token, projection)
) WITH (fillfactor = 50);

-- Takes the place of HOLDINGS for a token whose rows there are another projection's.
CREATE TABLE STANDARD_projection_spares (LIKE HOLDINGS INCLUDING ALL);
