-- Counts a contract's events, and returns the table that has this projection's rows of it.
CREATE FUNCTION note_token(own_name text, chain bigint, contract text, from_block bigint, event_count bigint)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  is_shown boolean;
BEGIN
  UPDATE STANDARD_projection_tokens SET first_block = least(first_block, from_block), events = events + event_count
  WHERE token = contract AND projection = own_name RETURNING shown INTO is_shown;
  IF NOT FOUND THEN
    -- Of two projections that meet a token at the same moment, the second must see the row of the first.
    PERFORM pg_advisory_xact_lock(hashtext('STANDARD_projection_tokens'), hashint8(chain));
    is_shown := NOT EXISTS (SELECT FROM STANDARD_projection_tokens WHERE token = contract AND chain_id = chain AND shown);
    INSERT INTO STANDARD_projection_tokens VALUES (chain, contract, own_name, is_shown, from_block, event_count);
  END IF;
  RETURN CASE WHEN is_shown THEN 'HOLDINGS' ELSE 'STANDARD_projection_spares' END;
END
$$;
