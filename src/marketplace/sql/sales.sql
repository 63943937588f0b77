-- What one event says under one rule of a mapping. statement.cpp fills it, in this order.
CREATE TYPE deed AS (
  projection text, chain_id bigint, market text, seqno bigint, transaction_index bigint, event_index bigint,
  transaction_hash text, at timestamptz, contract text, id text, collection text, token_id text, seller text, buyer text,
  currency text, price numeric, total numeric, quantity numeric, remaining numeric, expires_at timestamptz,
  closes boolean, sale boolean, any_token boolean, status text
);

CREATE FUNCTION unit_price(e deed) RETURNS numeric LANGUAGE sql IMMUTABLE
RETURN coalesce((e).price, div((e).total, nullif(coalesce((e).quantity, 1), 0)));

-- A plan that was made while a table was small would be kept as it grows, so no function here may scan one.
CREATE FUNCTION add_sale(e deed, fills_offer boolean) RETURNS void LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
  INSERT INTO sales
  SELECT e.chain_id, e.market, e.contract, CASE WHEN NOT fills_offer THEN e.id END, CASE WHEN fills_offer THEN e.id END,
         e.collection, e.token_id, e.seller, e.buyer, unit_price(e), e.quantity,
         coalesce(e.total, e.price * coalesce(e.quantity, 1)), e.currency, e.at, e.seqno, e.transaction_index,
         e.event_index, count(*), e.transaction_hash, e.projection
  FROM sales
  WHERE (seqno, transaction_index, event_index, projection) = (e.seqno, e.transaction_index, e.event_index, e.projection);
END $$;
