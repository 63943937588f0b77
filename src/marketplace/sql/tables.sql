CREATE TABLE orders (
  chain_id         bigint NOT NULL,
  market           text COLLATE "C" NOT NULL,
  contract         text COLLATE "C" NOT NULL,
  id               text COLLATE "C" NOT NULL,
  collection       text COLLATE "C",
  token_id         text COLLATE "C",
  seller           text COLLATE "C",
  buyer            text COLLATE "C",
  price            numeric,
  quantity         numeric,
  remaining        numeric,
  currency         text COLLATE "C",
  status           text NOT NULL,
  opened_at        timestamptz,
  expires_at       timestamptz,
  closed_at        timestamptz,
  seqno            bigint NOT NULL,
  transaction_hash text COLLATE "C" NOT NULL,
  projection       text COLLATE "C" NOT NULL,
  PRIMARY KEY (id, contract, projection)
) WITH (fillfactor = 90);
CREATE INDEX ON orders (collection, token_id);
CREATE INDEX ON orders (token_id);

CREATE TABLE offers (LIKE orders INCLUDING ALL) WITH (fillfactor = 90);

CREATE INDEX ON orders (seller);
CREATE INDEX ON offers (buyer);

CREATE TABLE sales (
  chain_id          bigint NOT NULL,
  market            text COLLATE "C" NOT NULL,
  contract          text COLLATE "C" NOT NULL,
  order_id          text COLLATE "C",
  offer_id          text COLLATE "C",
  collection        text COLLATE "C",
  token_id          text COLLATE "C",
  seller            text COLLATE "C",
  buyer             text COLLATE "C",
  price             numeric,
  quantity          numeric,
  total             numeric,
  currency          text COLLATE "C",
  sold_at           timestamptz NOT NULL,
  seqno             bigint NOT NULL,
  transaction_index bigint NOT NULL,
  event_index       bigint NOT NULL,
  item              integer NOT NULL,
  transaction_hash  text COLLATE "C" NOT NULL,
  projection        text COLLATE "C" NOT NULL,
  PRIMARY KEY (seqno, transaction_index, event_index, item, projection)
);
CREATE INDEX ON sales (collection, token_id);
CREATE INDEX ON sales (token_id);
CREATE INDEX ON sales (seller);
CREATE INDEX ON sales (buyer);
CREATE INDEX ON sales (sold_at);
