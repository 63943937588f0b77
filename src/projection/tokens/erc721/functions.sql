-- Each id comes once. One that goes to the zero address has been burned.
CREATE FUNCTION set_owners(relation text, own_name text, chain bigint, contract text, ids numeric[], owners text[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format($sql$
    WITH moved AS (SELECT *, owner = '0x' || repeat('0', 40) AS is_burned FROM unnest($4, $5) AS m (id, owner)),
         burned AS (DELETE FROM %1$I WHERE token = $3 AND projection = $1
                                       AND token_id = ANY (ARRAY(SELECT id FROM moved WHERE is_burned)))
    INSERT INTO %1$I SELECT $2, $3, id, owner, $1 FROM moved WHERE NOT is_burned
    ON CONFLICT (token, token_id, projection) DO UPDATE SET owner = excluded.owner$sql$, relation)
  USING own_name, chain, contract, ids, owners;
END
$$;
