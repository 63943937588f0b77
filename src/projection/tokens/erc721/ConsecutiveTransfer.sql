-- ERC-2309 lets a constructor mint a run of ids with one event, so it comes before any Transfer of them. Anyone can
-- emit one for 2^256 ids, hence the limit.
-- event: ConsecutiveTransfer(uint256 indexed first_id, uint256 last_id, address indexed from, address indexed to)
SELECT set_owners(note_token(event.projection, event.chain_id, event.contract_address, event.block_number, 1),
                  event.projection, event.chain_id, event.contract_address, array_agg(id), array_agg(event."to"))
FROM generate_series(event.first_id, least(event.last_id, event.first_id + 99999)) AS id
WHERE event."from" = '0x' || repeat('0', 40)
HAVING count(*) > 0;
