import { assertEventsEqual } from "../support/events-table.mjs";

/** Asserts that `events` holds just the logs of these blocks. `sql(query)` gives what psql prints. */
export function assertLogsIn(sql, chain, from, to) {
  const query = async (text) =>
    JSON.parse(await sql(`copy (select coalesce(jsonb_agg(q), '[]') from (${text}) q) to stdout`));
  return assertEventsEqual({ query }, chain.chainId, chain.expectedLogs(from, to));
}
