-- ERC-20's Transfer has the same topic. It does not index its third parameter, so it is not this event.
-- event: Transfer(address indexed from, address indexed to, uint256 indexed id)
SELECT set_owners(note_token(projection, chain_id, contract_address, min(first_block), sum(events)::bigint),
                  projection, chain_id, contract_address, array_agg(id), array_agg(owner))
FROM (SELECT projection, chain_id, contract_address, id, min(block_number) AS first_block, count(*) AS events,
             (array_agg("to" ORDER BY block_number DESC, transaction_index DESC, log_index DESC))[1] AS owner
      FROM batch GROUP BY 1, 2, 3, 4) AS last_moves
GROUP BY projection, chain_id, contract_address;
