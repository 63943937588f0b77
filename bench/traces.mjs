// Traces: the memory that outsize replies take, and the calls that find an account's transactions.
//   node bench/traces.mjs
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { assertStatus, startEthidx } from "../tests/support/ethidx.mjs";
import { Chain } from "../tests/support/mocks/chain.mjs";
import { senderAt } from "../tests/support/mocks/made-up-block.mjs";
import { startNode } from "../tests/support/mocks/node.mjs";
import { CALL_TRACER, madeUpTree, tracing } from "../tests/support/mocks/tracer.mjs";
import { postgres } from "../tests/support/postgres.mjs";
import { madeUpAddress } from "../tests/support/random.mjs";

const cluster = await postgres({ fsync: "on" });
const log = { address: madeUpAddress("contract"), topics: [], data: "0x" };

/**
 * @param {string} name
 * @param {Chain} chain
 * @param {object} tracer The options of `tracing`
 * @param {(string | number)[]} flags
 */
async function measure(name, chain, tracer, flags) {
  const [db, node] = [await cluster.freshDatabase(), await startNode(chain, tracing(chain, tracer))];
  const run = startEthidx(["--db", db.url, "--rpc", node.url, "--fourbyte", "off", ...flags]);
  let peakKb = 0;
  for (; run.running; await sleep(20)) {
    const status = run.running ? readFileSync(`/proc/${run.pid}/status`, "utf8") : "";
    peakKb = Number(/VmHWM:\s+(\d+)/.exec(status)?.[1] ?? peakKb);
  }
  const [summary] = assertStatus(await run.finished, 0).stdout.split("\n");
  console.log(`${name}: ${node.calls.length} calls, peak ${Math.round(peakKb / 1024)} MB. ${summary}`);
  await node.close();
}

/** @param {number} count @param {string} input */
const withCalls = (count, input) => (/** @type {object} */ transaction, /** @type {object} */ receipt) => {
  const tree = madeUpTree(transaction, receipt);
  return { ...tree, calls: [...tree.calls, ...Array(count).fill({ ...tree.calls.at(-1), input })] };
};

const oneEach = () => new Chain({ bodies: true, logs: () => [log] });
const outsize = { methods: CALL_TRACER, treeOf: withCalls(100, "0x" + "ab".repeat(500_000)) };
await measure("One trace of 100 MB", oneEach(), outsize, ["--from", 1, "--to", 1, "--tasks", "traces"]);
await measure("Four of them", oneEach(), outsize, ["--from", 1, "--to", 4, "--tasks", "traces"]);

const heights = Array.from({ length: 100 }, (_, index) => 5003 + index * 9973);
const sparse = () => new Chain({ head: 1_001_000, sparse: true, bodies: true, logs: new Map(heights.map((height) => [height, [log]])) });
const account = ["--from", 1, "--to", 1_000_000, "--tasks", "transactions", "--account", senderAt(0)];
await measure("100 transactions by trace_filter", sparse(), { methods: ["trace_filter", "eth_getTransactionCount"] }, account);
await measure("100 transactions by nonces", sparse(), { methods: ["eth_getTransactionCount"] }, [...account, "--only-sent"]);
process.exit();
