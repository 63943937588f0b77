// A rig for tests with several nodes. Each has a schema in one database, so that many can run at once.
import assert from "node:assert/strict";
import { Chain } from "../mocks/chain.mjs";
import { assertStatus, startEthidx } from "../ethidx.mjs";
import { assertEventsEqual } from "../events-table.mjs";
import { matches } from "../mocks/honest-answers.mjs";
import { HOLDERS, TOKENS, topicOf, TRANSFER, word } from "../mocks/logs.mjs";
import { startNode } from "../mocks/node.mjs";
import { database, postgres } from "../postgres.mjs";
import { tempFolder } from "../temp-folder.mjs";

/** Options for a suite whose tests mostly wait. */
export const SIDE_BY_SIDE = { concurrency: 6 };

/** Selects every log of these chains, and makes the run search for them with eth_getLogs. */
export const BY_ADDRESS = TOKENS.flatMap((token) => ["--address", token]);

export const transfers = (count, salt = 0) =>
  Array.from({ length: count }, (_, index) => ({
    address: TOKENS[(salt + index) % TOKENS.length],
    topics: [topicOf(TRANSFER), word(HOLDERS[0]), word(HOLDERS[1])],
    data: word(1000 * salt + index),
  }));

/** Every block has logs, and the first 400 are final. Shared, since blocks are dear to make. */
export const BUSY = new Chain({ head: 464, logs: (number) => transfers(1 + (number % 3), number) });

/** `count` logs spread evenly over blocks 1 to `last`, which are all final. */
export function sparseChain(last, count) {
  const heights = Array.from({ length: count }, (_, index) => Math.ceil(((index + 0.5) * last) / count));
  const logs = new Map(heights.map((number) => [number, transfers(1)]));
  return new Chain({ head: last + 100, sparse: true, logs });
}

export const rpcFlags = (...nodes) => nodes.flatMap((node) => ["--rpc", node.url]);

export function assertBetween(least, value, most, what) {
  assert.ok(value !== null && least <= value && value <= most, `${what}: ${value}, not ${least} to ${most}`);
}

let shared;
let schemas = 0;

/** Servers and processes end with the test `t`. */
export async function setUpPool(t, chain = BUSY) {
  const { url } = await (shared ??= postgres().then((cluster) => cluster.freshDatabase()));
  const schema = `pool_${++schemas}`;
  const db = database(`${url}?options=-csearch_path%3D${schema}`);
  const [nodes, runs] = [[], []];
  t.after(() => {
    for (const run of runs) run.kill("SIGKILL");
    return Promise.all(nodes.map((node) => node.close()));
  });

  function start(args, options) {
    runs.push(startEthidx([...args, "--db", url, "--schema", schema], options));
    return runs.at(-1);
  }
  const run = (args, options) => start(args, options).finished;

  return {
    ...{ db, schema, start, run },
    folder: tempFolder(),
    async addNode(manners, served = chain) {
      const node = await startNode(served, manners);
      nodes.push(node);
      return node;
    },
    index: async (from, to, ...flags) => assertStatus(await run(["--from", from, "--to", to, ...flags]), 0),
    /** The node's row of `rpcs`. */
    rowOf: async (node) => (await db.query("select * from rpcs where url ~ $1", [`:${node.port}(/|$)`]))[0],
    assertStored(from, to, filter = {}) {
      const logs = chain.expectedLogs(from, to).filter((log) => matches(log, filter));
      assert.ok(logs.length > 0, `blocks ${from} to ${to} have no such log to compare`);
      return assertEventsEqual(db, chain.chainId, logs, { schema });
    },
  };
}

/** The names of the limits that a row of `rpcs` has learned. */
export const limitsIn = (row) =>
  Object.keys(row).filter((key) => key.startsWith("max_") && row[key] !== null);
