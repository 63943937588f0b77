-- ERC-721's Transfer has the same topic. It indexes its third parameter too, so it is not this event.
-- event: Transfer(address indexed from, address indexed to, uint256 value)
WITH transfers AS (
  SELECT projection, chain_id, contract_address, block_number, "from", "to", value FROM batch
  -- Since EIP-7708 this address logs transfers of ether, but no fees or withdrawals, so its sums are no balances.
  WHERE contract_address <> '0xfffffffffffffffffffffffffffffffffffffffe'
), tokens AS (
  -- Anyone can make WETH9 log a transfer of nothing from any address, but never more from these two.
  SELECT projection, chain_id, contract_address, min(block_number) AS first_block, count(*) AS events,
         max('mint'::text) FILTER (WHERE value > 0 AND "from" IN ('0x' || repeat('0', 40), contract_address)) AS mint,
         max('burn'::text) FILTER (WHERE value > 0 AND "to" = '0x' || repeat('0', 40)) AS burn
  FROM transfers GROUP BY 1, 2, 3
), sums AS (
  SELECT contract_address, holder, sum(change) AS change
  FROM (SELECT contract_address, "from", -value FROM transfers
        UNION ALL SELECT contract_address, "to", value FROM transfers) AS sides (contract_address, holder, change)
  GROUP BY 1, 2
)
SELECT apply_events(projection, chain_id, contract_address, first_block, events,
                    array_remove(ARRAY['transfer', mint, burn], NULL), holders, changes)
FROM tokens
JOIN (SELECT contract_address, array_agg(holder) AS holders, array_agg(change) AS changes FROM sums GROUP BY 1) AS lists
USING (contract_address);
