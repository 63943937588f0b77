-- A template, filled once for orders and once for offers. A row that is not there was opened before the streams start:
-- it is made from what the event says.
CREATE FUNCTION change_{table}(step text, e deed) RETURNS void LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
  r {table};
  is_stored boolean;
  opened timestamptz;
  closes boolean := step = 'close';
BEGIN
  IF e.id IS NULL THEN
    RAISE 'the mapping gives no id for it';
  END IF;
  SELECT * INTO r FROM {table} WHERE (id, contract, projection) = (e.id, e.contract, e.projection);
  is_stored := FOUND;

  IF step = 'open' THEN
    -- Some markets change a price by listing again, and some use the id of a closed order again.
    opened := CASE WHEN is_stored AND r.closed_at IS NULL AND r.{maker} IS NOT DISTINCT FROM e.{maker}
                   THEN r.opened_at ELSE e.at END;
    r := NULL;
    r.opened_at := opened;
  END IF;
  r.collection := coalesce(e.collection, r.collection);
  r.seller := coalesce(e.seller, r.seller);
  r.buyer := coalesce(e.buyer, r.buyer);
  r.currency := coalesce(e.currency, r.currency);
  r.expires_at := nullif(coalesce(e.expires_at, r.expires_at), 'infinity');

  IF step = 'fill' THEN
    IF e.remaining IS NOT NULL OR e.closes IS NOT FALSE THEN
      e.quantity := coalesce(e.quantity, nullif(r.remaining - coalesce(e.remaining, 0), 0));
    END IF;
    r.remaining := coalesce(e.remaining, CASE WHEN e.quantity > r.remaining THEN 0 ELSE r.remaining - e.quantity END);
    closes := coalesce(e.closes, r.remaining = 0, true);
  ELSIF step = 'close' THEN
    r.quantity := coalesce(r.quantity, e.quantity);
    r.remaining := coalesce(e.remaining, r.remaining);
  ELSE
    r.quantity := coalesce(e.quantity, r.quantity);
    r.remaining := coalesce(e.remaining, e.quantity, r.remaining);
  END IF;

  -- A fill leaves the terms that were asked: its own price and token belong to the sale.
  IF step IN ('open', 'update') OR r.opened_at IS NULL THEN
    r.price := coalesce(unit_price(e), r.price);
    r.token_id := coalesce(CASE WHEN e.any_token IS NOT TRUE THEN e.token_id END, r.token_id);
  ELSE
    r.price := coalesce(r.price, unit_price(e));
  END IF;
  r.status := coalesce(CASE WHEN closes OR step <> 'fill' THEN e.status END, r.status, '{open}');
  IF closes THEN
    r.closed_at := e.at;
  END IF;

  IF is_stored THEN
    UPDATE {table}
    SET (collection, token_id, seller, buyer, price, quantity, remaining, currency, status, opened_at, expires_at,
         closed_at, seqno, transaction_hash)
      = (r.collection, r.token_id, r.seller, r.buyer, r.price, r.quantity, r.remaining, r.currency, r.status, r.opened_at,
         r.expires_at, r.closed_at, e.seqno, e.transaction_hash)
    WHERE (id, contract, projection) = (e.id, e.contract, e.projection);
  ELSE
    INSERT INTO {table}
    VALUES (e.chain_id, e.market, e.contract, e.id, r.collection, r.token_id, r.seller, r.buyer, r.price, r.quantity,
            r.remaining, r.currency, r.status, r.opened_at, r.expires_at, r.closed_at, e.seqno, e.transaction_hash,
            e.projection);
  END IF;

  IF step = 'fill' AND e.sale IS NOT FALSE THEN
    e.collection := r.collection;
    e.token_id := coalesce(e.token_id, r.token_id);
    e.seller := r.seller;
    e.buyer := r.buyer;
    e.currency := r.currency;
    e.price := coalesce(unit_price(e), r.price);
    PERFORM add_sale(e, '{table}' = 'offers');
  END IF;
END $$;
