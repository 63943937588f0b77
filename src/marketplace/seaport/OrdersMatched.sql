-- event: OrdersMatched(bytes32[] hashes)
SELECT join_sides(event.projection, event.block_number, event.transaction_index, event.contract_address, event.hashes);
