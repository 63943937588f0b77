-- ERC-721's Transfer has the same topic. It indexes its third parameter too, so it is not this event.
-- event: Transfer(address indexed from, address indexed to, uint256 value)
INSERT INTO erc20_balances AS old (chain_id, token, holder, balance, projection)
SELECT chain_id, contract_address, holder, sum(change), projection
FROM batch, LATERAL (VALUES ("from", -value), ("to", value)) AS side (holder, change)
GROUP BY chain_id, contract_address, holder, projection
ON CONFLICT (token, holder, projection) DO UPDATE SET balance = old.balance + excluded.balance;
