-- event: TransferSingle(address indexed operator, address indexed from, address indexed to, uint256 id, uint256 value)
SELECT move_amounts(note_token(projection, chain_id, contract_address, min(block_number), count(*)), projection, chain_id,
                    contract_address, array_agg("from"), array_agg("to"), array_agg(id), array_agg(value))
FROM batch GROUP BY projection, chain_id, contract_address;
