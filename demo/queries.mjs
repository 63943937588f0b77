/**
 * @param {import("./market.mjs").Market} market
 * @returns {{title: string, sql: string}[]}
 */
export const queriesAbout = ({ gold, collectible }) => [
  {
    title: "What each contract emitted",
    sql: `select contract_address, event_name, decoding, count(*)
from events group by 1, 2, 3 order by 4 desc, 1, 2`,
  },
  {
    title: "The exchange's latest prices, from its reserves",
    sql: `select block_number, block_timestamp, round(param_2::numeric / param_1::numeric, 2) as usd_per_gold
from events where event_name = 'Sync' order by block_number desc, log_index desc limit 5`,
  },
  {
    title: "Who holds GOLD",
    sql: `select holder, round(units(sum(change), 18), 2) as gold
from events, lateral (values (param_1, -param_3::numeric), (param_2, param_3::numeric)) as t(holder, change)
where contract_address = addr('${gold.address}') and event_name = 'Transfer'
group by 1 having sum(change) > 0 order by 2 desc`,
  },
  {
    title: "Who owns the newest collectibles",
    sql: `select distinct on (1) param_3::numeric as token_id, param_2 as owner
from events where contract_address = addr('${collectible.address}')
order by 1 desc, block_number desc, log_index desc limit 5`,
  },
];
