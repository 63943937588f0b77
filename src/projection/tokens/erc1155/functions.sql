-- The arrays have an element for each movement. The zero address holds nothing, and a balance of 0 has no row.
CREATE FUNCTION move_amounts(relation text, own_name text, chain bigint, contract text, senders text[],
                             receivers text[], ids numeric[], amounts numeric[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  emptied tid[];
BEGIN
  EXECUTE format($sql$
    WITH written AS (
      INSERT INTO %I AS old
      SELECT $2, $3, id, holder, sum(change), $1
      FROM unnest($4, $5, $6, $7) AS m (sender, receiver, id, amount),
           LATERAL (VALUES (sender, -amount), (receiver, amount)) AS sides (holder, change)
      WHERE holder <> '0x' || repeat('0', 40) GROUP BY id, holder HAVING sum(change) <> 0
      ON CONFLICT (token, token_id, holder, projection) DO UPDATE SET balance = old.balance + excluded.balance
      RETURNING ctid AS place, balance)
    SELECT array_agg(place) FROM written WHERE balance = 0$sql$, relation)
  INTO emptied USING own_name, chain, contract, senders, receivers, ids, amounts;
  IF emptied IS NOT NULL THEN
    EXECUTE format('DELETE FROM %I WHERE ctid = ANY ($1)', relation) USING emptied;
  END IF;
END
$$;
