-- The projection's tables. Each needs a primary key.
CREATE TABLE {table} (
  contract   text,
  hour       timestamptz,
  events     bigint NOT NULL,
  last_block bigint NOT NULL,
  PRIMARY KEY (contract, hour)
);
