-- ERC-721's Transfer has the same topic. It indexes its third parameter too, so it is not this event.
-- event: Transfer(address indexed from, address indexed to, uint256 value)
INSERT INTO erc20_balances AS old (chain_id, token, holder, balance, projection)
SELECT chain_id, contract_address, holder, sum(change), projection
FROM (SELECT chain_id, contract_address, "from", -sum(value), projection FROM batch GROUP BY 1, 2, 3, 5
      UNION ALL
      SELECT chain_id, contract_address, "to", sum(value), projection FROM batch GROUP BY 1, 2, 3, 5
     ) AS sides (chain_id, contract_address, holder, change, projection)
GROUP BY 1, 2, 3, 5
ON CONFLICT (token, holder, projection) DO UPDATE SET balance = old.balance + excluded.balance;
