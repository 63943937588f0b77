-- event: OrderFulfilled(bytes32 hash, address indexed offerer, address indexed zone, address recipient, (uint8, address, uint256, uint256)[] offer, (uint8, address, uint256, uint256, address)[] consideration)

-- An item is [type, token, identifier, amount, recipient]. Types 0 and 1 are money, and the others NFTs.
WITH item AS (
  SELECT offered, place, (fields ->> 0)::integer < 2 AS is_money, fields ->> 1 AS token, fields ->> 2 AS identifier,
         (fields ->> 3)::numeric AS amount, fields ->> 4 AS recipient
  FROM (VALUES (true, event.offer), (false, event.consideration)) AS side (offered, items),
       jsonb_array_elements(items) WITH ORDINALITY AS listed (fields, place)
),
-- A private listing asks for its own NFT, on behalf of the buyer.
nft AS (
  SELECT nft.offered, nft.place, nft.token, nft.identifier, nft.amount, coalesce(twin.recipient, nft.recipient) AS recipient
  FROM item AS nft
  LEFT JOIN LATERAL (SELECT recipient FROM item
                     WHERE NOT is_money AND offered <> nft.offered AND (token, identifier) = (nft.token, nft.identifier)
                     ORDER BY place LIMIT 1) AS twin (recipient) ON true
  WHERE NOT is_money AND amount > 0 AND (offered OR NOT EXISTS (
    SELECT FROM item WHERE offered AND NOT is_money AND (token, identifier) = (nft.token, nft.identifier)))
),
-- There is a price only if one currency goes against the NFTs, and no NFT with it.
payment AS (
  SELECT min(token) AS currency, sum(amount) AS paid FROM item
  WHERE is_money AND offered <> ALL (SELECT offered FROM nft) HAVING count(DISTINCT token) = 1
),
-- The NFTs of a bundle share its price, so that their totals add up to it.
share AS (
  SELECT nft.*, currency, row_number() OVER earlier - 1 AS item,
         div(paid * sum(amount) OVER earlier, sum(amount) OVER ())
           - div(paid * (sum(amount) OVER earlier - amount), sum(amount) OVER ()) AS total
  FROM nft LEFT JOIN payment ON true WINDOW earlier AS (ORDER BY NOT offered, place)
)
INSERT INTO sales
SELECT event.chain_id, 'seaport', event.contract_address, CASE WHEN offered THEN event.hash END,
       CASE WHEN NOT offered THEN event.hash END, token, identifier, CASE WHEN offered THEN event.offerer ELSE taker END,
       coalesce(recipient, taker), div(total, amount), amount, total, currency, event.block_timestamp, event.block_number,
       event.transaction_index, event.log_index, item, event.transaction_hash, event.projection
FROM share, nullif(event.recipient, '0x0000000000000000000000000000000000000000') AS taker;

SELECT join_sides(event.projection, event.block_number, event.transaction_index, event.contract_address, '[]');
