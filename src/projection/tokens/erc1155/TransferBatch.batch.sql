-- event: TransferBatch(address indexed operator, address indexed from, address indexed to, uint256[] ids, uint256[] amounts)
SELECT move_amounts(note_token(projection, chain_id, contract_address, min(block_number), count(*)), projection, chain_id,
                    contract_address, array_agg("from"), array_agg("to"), array_agg(id::numeric), array_agg(amount::numeric))
FROM batch, ROWS FROM (jsonb_array_elements_text(ids), jsonb_array_elements_text(amounts)) AS moved (id, amount)
WHERE jsonb_array_length(ids) = jsonb_array_length(amounts)
GROUP BY projection, chain_id, contract_address;
