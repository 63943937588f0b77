-- When Seaport matches a listing with a bid, each reports the same trade. This makes one sale of the two, at what the
-- buyer paid. They are a match if `matched` has both, or if their taker is nobody (Seaport 1.1) or one of the two
-- parties. Any other taker has bought the token and sold it again.
CREATE FUNCTION join_sides(own text, block bigint, transaction bigint, seaport text, matched jsonb) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
  pair record;
  ask sales;
  bid sales;
  kept sales;
  rest sales;
BEGIN
  LOOP
    WITH side AS (
      SELECT s AS sale, s.* FROM sales s
      WHERE (seqno, transaction_index, projection, contract) = (block, transaction, own, seaport)
    )
    SELECT a.sale AS ask, b.sale AS bid INTO pair
    FROM side a JOIN side b USING (collection, token_id)
    WHERE a.offer_id IS NULL AND b.order_id IS NULL AND a.order_id <> b.offer_id
      AND (matched ?& ARRAY[a.order_id, b.offer_id]
           OR a.buyer IS NOT DISTINCT FROM b.seller AND coalesce(a.buyer IN (a.seller, b.buyer), true))
    ORDER BY a.event_index, a.item, b.event_index, b.item LIMIT 1;
    EXIT WHEN NOT FOUND;
    ask := pair.ask;
    bid := pair.bid;

    -- The smaller side becomes the sale, and the larger keeps what is left of it.
    kept := CASE WHEN bid.quantity <= ask.quantity THEN bid ELSE ask END;
    rest := CASE WHEN bid.quantity <= ask.quantity THEN ask ELSE bid END;
    UPDATE sales
    SET (order_id, offer_id, seller, buyer, price, total, currency)
      = (ask.order_id, bid.offer_id, ask.seller, bid.buyer, bid.price, div(bid.total * quantity, bid.quantity), bid.currency)
    WHERE (seqno, transaction_index, event_index, item, projection) = (block, transaction, kept.event_index, kept.item, own);
    UPDATE sales SET quantity = quantity - kept.quantity, total = total - div(total * kept.quantity, quantity)
    WHERE (seqno, transaction_index, event_index, item, projection) = (block, transaction, rest.event_index, rest.item, own);
    DELETE FROM sales WHERE (seqno, transaction_index, projection, quantity) = (block, transaction, own, 0);
  END LOOP;
END $$;
