// How the rate grows with worker processes when the endpoint's latency is the limit: one, then four.
//   node bench/workers.mjs [--blocks-each N] [--latency-ms N]
import { parseArgs } from "node:util";
import { assertStatus, runEthidx, startEthidx } from "../tests/support/ethidx.mjs";
import { assertEventsEqual } from "../tests/support/events-table.mjs";
import { BY_ADDRESS, sparseChain } from "../tests/support/rigs/pool-rig.mjs";
import { postgres } from "../tests/support/postgres.mjs";
import { rabbitmq } from "../tests/support/rabbitmq.mjs";
import { waitUntil } from "../tests/support/wait.mjs";
import { limitedEndpoint } from "./endpoints.mjs";

const { values: options } = parseArgs({
  options: {
    "blocks-each": { type: "string", default: "60000" },
    "latency-ms": { type: "string", default: "200" },
  },
});
// Each process has the same work in both runs, so that start-up weighs the same in each.
const blocksEach = Number(options["blocks-each"]);
const terms = { latencyMs: Number(options["latency-ms"]), callsPerSecond: 1e9, maxRange: 50 };
const THREADS_EACH = 4;
const MOST_PROCESSES = 4;
const BLOCKS_PER_LOG = 500;

const last = MOST_PROCESSES * blocksEach;
const chain = sparseChain(last, last / BLOCKS_PER_LOG);
const broker = await rabbitmq();

/**
 * Blocks a second over the whole life of the planner, once the rows are shown to be right.
 * @param {number} processes
 * @returns {Promise<number>}
 */
async function rateWith(processes) {
  const blocks = processes * blocksEach;
  const truth = chain.expectedLogs(1, blocks);
  const [db, endpoint] = [await (await postgres({ fsync: "on" })).freshDatabase(), await limitedEndpoint(chain, terms)];
  const shared = ["--db", db.url, "--broker", broker.url, "--queue-prefix", `bench-${processes}`];
  assertStatus(await runEthidx(["migrate", ...shared]), 0);
  const patient = { timeLimitMs: 3_600_000 };
  const workers = Array.from({ length: processes }, () =>
    startEthidx(["worker", "--workers", THREADS_EACH, ...shared], patient),
  );
  await waitUntil("the workers are up", () => workers.every(({ stderr }) => stderr.includes("taking tasks")));

  const pool = ["--rpc", endpoint.url, "--slots", MOST_PROCESSES * THREADS_EACH];
  const plan = ["--from", 1, "--to", blocks, "--workers", 0, ...BY_ADDRESS];
  const started = performance.now();
  const result = await runEthidx([...plan, ...pool, ...shared], patient);
  const seconds = (performance.now() - started) / 1000;
  for (const worker of workers) worker.kill("SIGTERM");
  for (const ended of [result, ...workers.map(({ finished }) => finished)]) assertStatus(await ended, 0);
  await assertEventsEqual(db, chain.chainId, truth);
  await endpoint.close();
  return blocks / seconds;
}

const [one, four] = [await rateWith(1), await rateWith(MOST_PROCESSES)];
console.table({
  "1 process": { "blocks/s": +one.toFixed(1) },
  "4 processes": { "blocks/s": +four.toFixed(1), "times one": +(four / one).toFixed(2) },
});
process.exit(0);
