-- event: Deposit(address indexed holder, uint256 value)
SELECT apply_events(projection, chain_id, contract_address, min(first_block), sum(events)::bigint, '{deposit}',
                    array_agg(holder), array_agg(change))
FROM (SELECT projection, chain_id, contract_address, holder,
             min(block_number) AS first_block, count(*) AS events, sum(value) AS change
      FROM batch GROUP BY 1, 2, 3, 4) AS sums
GROUP BY projection, chain_id, contract_address;
