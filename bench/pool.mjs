// How much of a pool's speed ethidx draws: one endpoint, eight, and those eight among twenty useless ones.
//   node bench/pool.mjs [--blocks-each N] [--filtered]
import { parseArgs } from "node:util";
import { Chain } from "../tests/support/mocks/chain.mjs";
import { assertStatus, runEthidx } from "../tests/support/ethidx.mjs";
import { assertEventsEqual } from "../tests/support/events-table.mjs";
import { TOKENS, tokenTraffic } from "../tests/support/mocks/logs.mjs";
import { postgres } from "../tests/support/postgres.mjs";
import { limitedEndpoint, uselessEndpoints } from "./endpoints.mjs";

const { values: options } = parseArgs({
  options: { "blocks-each": { type: "string", default: "1000" }, filtered: { type: "boolean" } },
});
// Each good endpoint has the same work in every run, so that start-up weighs the same in each.
const blocksEach = Number(options["blocks-each"]);
const terms = options.filtered
  ? { latencyMs: 100, callsPerSecond: 20, maxRange: 5 }
  : { latencyMs: 100, callsPerSecond: 80, maxRange: 100 };
const filter = options.filtered ? ["--address", TOKENS[0]] : [];

const chain = new Chain({ chainId: 1, head: 8 * blocksEach + 100, logs: tokenTraffic() });
chain.at(chain.head);

/**
 * Blocks a second over the whole life of the process, once its rows are shown to be right.
 * @param {import("./endpoints.mjs").Endpoint[]} endpoints
 * @param {number} blocks
 * @returns {Promise<number>}
 */
async function rateWith(endpoints, blocks) {
  const db = await (await postgres({ fsync: "on" })).freshDatabase();
  const pool = endpoints.flatMap(({ url }) => ["--rpc", url]);
  const started = performance.now();
  const result = await runEthidx(["--from", 1, "--to", blocks, "--db", db.url, ...filter, ...pool]);
  const seconds = (performance.now() - started) / 1000;
  assertStatus(result, 0);
  const truth = chain.expectedLogs(1, blocks).filter((log) => !options.filtered || log.address === TOKENS[0]);
  await assertEventsEqual(db, chain.chainId, truth);
  await Promise.all(endpoints.map(({ close }) => close()));
  return blocks / seconds;
}

/** @param {number} count */
const good = (count) => Promise.all(Array.from({ length: count }, () => limitedEndpoint(chain, terms)));

const one = await rateWith(await good(1), blocksEach);
const eight = await rateWith(await good(8), 8 * blocksEach);
const mixed = await rateWith([...(await uselessEndpoints(chain, terms)), ...(await good(8))], 8 * blocksEach);
console.table({
  "1 endpoint": { "blocks/s": +one.toFixed(1) },
  "8 endpoints": { "blocks/s": +eight.toFixed(1), "times one": +(eight / one).toFixed(2) },
  "8 and 20 useless": { "blocks/s": +mixed.toFixed(1), "cost %": +(100 * (1 - mixed / eight)).toFixed(1) },
});
process.exit(0);
