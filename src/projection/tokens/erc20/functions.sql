CREATE FUNCTION add_balances(seen record, holders text[], changes numeric[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  IF seen.shown THEN
    INSERT INTO erc20_balances AS old
    SELECT seen.chain_id, seen.token, *, seen.projection FROM unnest(holders, changes)
    ON CONFLICT (token, holder, projection) DO UPDATE SET balance = old.balance + excluded.balance;
  ELSE
    INSERT INTO erc20_projection_spares AS old
    SELECT seen.chain_id, seen.token, *, seen.projection FROM unnest(holders, changes)
    ON CONFLICT (token, holder, projection) DO UPDATE SET balance = old.balance + excluded.balance;
  END IF;
END
$$;

-- Whether a contract's Deposit and Withdrawal mint and burn, as those of WETH9 do. Multisig wallets and staking
-- contracts emit the same events, and so do wrapped coins that also emit a Transfer for each.
CREATE FUNCTION is_wrapped_coin(seen record) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  IF NOT seen.kinds && '{deposit, withdrawal}' OR 'mint' = ANY (seen.kinds) THEN RETURN false; END IF;
  -- A history that starts late may have a burn before its first mint.
  IF 'burn' = ANY (seen.kinds) AND 'deposit' <> ALL (seen.kinds) THEN RETURN false; END IF;
  IF 'transfer' = ANY (seen.kinds) THEN RETURN true; END IF;
  RETURN EXISTS (SELECT FROM projections p JOIN streams s ON s.id = ANY (p.stream_ids)
                 WHERE p.name = seen.projection AND seen.token = ANY (s.addresses));
END
$$;

-- Applies one contract's events of one batch: its transfers, or else its deposits or its withdrawals.
CREATE FUNCTION apply_events(own_name text, chain bigint, contract text, from_block bigint, event_count bigint,
                             new_kinds text[], holders text[], changes numeric[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  seen record;
  deposits record;
BEGIN
  IF NOT EXISTS (SELECT FROM erc20_projection_tokens WHERE token = contract AND projection = own_name) THEN
    -- Of two projections that meet a token at the same moment, the second must see the row of the first.
    PERFORM pg_advisory_xact_lock(hashtext('erc20_projection_tokens'), hashint8(chain));
    INSERT INTO erc20_projection_tokens (chain_id, token, projection, first_block, shown)
    SELECT chain, contract, own_name, from_block,
           NOT EXISTS (SELECT FROM erc20_projection_tokens WHERE token = contract AND chain_id = chain AND shown);
  END IF;
  UPDATE erc20_projection_tokens
  SET first_block = least(first_block, from_block), events = events + event_count,
      kinds = ARRAY(SELECT DISTINCT unnest(kinds || new_kinds) ORDER BY 1)
  WHERE token = contract AND projection = own_name RETURNING * INTO seen;

  -- The earlier deposits join the balances or leave them, so the result does not depend on where batches end.
  IF is_wrapped_coin(seen) <> seen.counts_deposits THEN
    UPDATE erc20_projection_tokens SET counts_deposits = NOT counts_deposits
    WHERE token = contract AND projection = own_name RETURNING * INTO seen;
    SELECT array_agg(holder) AS holders, array_agg(CASE WHEN seen.counts_deposits THEN amount ELSE -amount END) AS changes
    INTO deposits FROM erc20_projection_deposits WHERE token = contract AND projection = own_name;
    PERFORM add_balances(seen, deposits.holders, deposits.changes);
  END IF;

  IF 'transfer' = ANY (new_kinds) OR seen.counts_deposits THEN
    PERFORM add_balances(seen, holders, changes);
  END IF;
  IF 'transfer' <> ALL (new_kinds) AND 'mint' <> ALL (seen.kinds) THEN
    INSERT INTO erc20_projection_deposits AS old SELECT contract, *, own_name FROM unnest(holders, changes)
    ON CONFLICT (token, holder, projection) DO UPDATE SET amount = old.amount + excluded.amount;
  END IF;
END
$$;
