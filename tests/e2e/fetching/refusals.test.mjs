// Each recorded refusal, said by a node that has the limit. Counts of logs and calls are scaled down.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  closedFor,
  firstFew,
  heldUntil,
  isRangeSearch,
  isSearch,
  limited,
  reworded,
  widthOf,
} from "../../support/mocks/limited-node.mjs";
import { TOKENS } from "../../support/mocks/logs.mjs";
import { fetchesBlock } from "../../support/mocks/manners.mjs";
import {
  assertBetween,
  BY_ADDRESS,
  limitsIn,
  rpcFlags,
  setUpPool,
  SIDE_BY_SIDE,
  sparseChain,
} from "../../support/rigs/pool-rig.mjs";
import { madeUpAddress } from "../../support/random.mjs";
import { NEEDS_RECORDINGS } from "../../support/recordings.mjs";
import { quantity } from "../../support/mocks/rlp.mjs";
import { waitUntil } from "../../support/wait.mjs";

const RECORDING = new URL("../../../../shared/data/rpc-refusals.json", import.meta.url);
// One worker has this many requests open, and they all meet a limit together.
const IN_FLIGHT = 4;

const says = (entry, pattern) => pattern.test(JSON.stringify(entry.body));
const suggesting = (from, to) => [/\[0x\w+, 0x\w+\]/, `[${quantity(from)}, ${quantity(to)}]`];

/** Indexes blocks 1 to `last` from one node, and checks the rows and that the node stays in use. */
async function runAlone(t, manners, { chain, last = 400, flags = BY_ADDRESS } = {}) {
  const rig = await setUpPool(t, chain);
  const node = await rig.addNode(manners);
  await rig.index(1, last, ...rpcFlags(node), "--workers", 1, ...flags);
  await rig.assertStored(1, last);
  const row = await rig.rowOf(node);
  assert.match(row.state, /ready|resting/);
  return { ...rig, node, row, refused: manners.refusals.length };
}

/** The same with a second node, which keeps the run open for long enough that a retry would be seen. */
async function runWithSpare(t, manners) {
  const rig = await setUpPool(t);
  const met = waitUntil("the limit is met", () => manners.refusals.length > 0);
  const [node, spare] = [
    await rig.addNode(manners),
    await rig.addNode(heldUntil(met.then(() => sleep(1500)))),
  ];
  await rig.index(1, 400, ...rpcFlags(node, spare), "--chain", 31337, "--slots", 1, ...BY_ADDRESS);
  await rig.assertStored(1, 400);
  return { row: await rig.rowOf(node), refused: manners.refusals.length };
}

const ACTIONS = {
  async range_too_wide(t, entry) {
    const limit = entry.max_blocks ?? 700;
    const refusal = ({ blocks: [from] }) => reworded(entry, suggesting(from, from + limit - 1));
    const manners = limited(refusal, (call) => widthOf(call) > limit);
    const last = 60 * limit;
    const { node, row, refused } = await runAlone(t, manners, { chain: sparseChain(last, 10), last });
    assertBetween(1, refused, (entry.max_blocks ? 1 : 5) * IN_FLIGHT, "refusals");
    assertBetween(entry.max_blocks ?? limit / 2, row.max_range, limit, "max_range");
    assertBetween(60, node.calls.filter(isRangeSearch).length, 160, "searches");
  },

  async too_many_results(t, entry) {
    const cap = 30;
    const refusal = ({ blocks: [from, to] }) =>
      reworded(entry, [/\b([125]0000|10K)\b/g, cap], suggesting(from, to - 1));
    const manners = limited(refusal, (call, { result }) => isSearch(call) && result?.length > cap);
    const { row, refused } = await runAlone(t, manners);
    assertBetween(1, refused, 3 * IN_FLIGHT, "refusals");
    assert.deepEqual(limitsIn(row), ["max_results"]);
    assertBetween(1, row.max_results, cap, "max_results");
  },

  async response_too_large(t, entry) {
    const bytes = 30_000;
    const isLarge = (_, { reply }) => (reply.size ??= JSON.stringify(reply).length) > bytes;
    const manners = limited(reworded(entry, [/\d{9}/, bytes]), isLarge);
    const ofBatch = says(entry, /batch/);
    const { node, row, refused } = await runAlone(t, manners, ofBatch ? { flags: [] } : {});
    assertBetween(1, refused, 8 * IN_FLIGHT, "refusals");
    const late = node.calls.filter((call) => call.refused && call.blocks?.[0] > 330);
    // A guessed batch size is put to the test now and then, so late refusals are in order there.
    if (ofBatch) assertBetween(1, row.max_batch, 24, "max_batch");
    else assert.equal(late.length, 0, "it still asks for too much near the end");
    assert.deepEqual([row.errors, row.max_rate], [0, null]);
  },

  async rate_limited(t, entry) {
    const wait = Math.max(entry.retry_after_ms ?? 0, 500);
    const manners = limited(entry, closedFor(wait));
    const isLong = wait > 5000;
    const { row, refused } = await (isLong ? runWithSpare(t, manners) : runAlone(t, manners, { last: 30 }));
    assertBetween(1, refused, (isLong ? 1 : 4) * IN_FLIGHT, "refusals");
    assert.deepEqual([row.max_range, row.max_results, row.max_batch], [null, null, null]);
    if (!isLong) assert.equal(row.errors, 0);
  },

  async quota_exhausted(t, entry) {
    const { row, refused } = await runWithSpare(t, limited(entry, closedFor(Infinity)));
    // A refused batch is tried once more as single calls.
    assertBetween(1, refused, 2 * IN_FLIGHT, "refusals");
    assert.match(row.state_reason, /quota/);
  },

  async unauthorized(t, entry) {
    const { row, refused } = await runWithSpare(
      t,
      limited(entry, () => true),
    );
    assertBetween(1, refused, IN_FLIGHT, "refusals");
    assert.match(row.state_reason, /not authorized/);
  },

  async method_unsupported(t, entry) {
    const lacksReceipts = says(entry, /eth_getBlockReceipts/);
    const method = lacksReceipts ? "eth_getBlockReceipts" : "eth_getLogs";
    const manners = limited(entry, (call) => call.method === method);
    const { db, refused } = await runAlone(t, manners, { last: 60, ...(lacksReceipts && { flags: [] }) });
    assertBetween(1, refused, 2, "refusals");
    const levels = await db.column("select distinct verification::text from coverage");
    assert.deepEqual(levels, [lacksReceipts ? "bloom" : "receipts"]);
  },

  async filter_needs_address(t, entry) {
    const manners = limited(entry, (call) => isSearch(call) && !call.params[0].address);
    const flags = ["--verify", "checked"];
    const { node, index, assertStored, refused } = await runAlone(t, manners, { last: 60, flags });
    assertBetween(1, refused, 2, "refusals");
    await index(61, 120, ...rpcFlags(node), ...BY_ADDRESS);
    await assertStored(1, 120);
    assert.ok(node.calls.some((call) => isRangeSearch(call) && !call.refused));
  },

  async too_many_addresses(t, entry) {
    const others = Array.from({ length: 20 }, (_, index) => madeUpAddress("silent", index));
    const flags = [...TOKENS, ...others].flatMap((address) => ["--address", address]);
    const manners = limited(entry, (call) => isSearch(call) && [call.params[0].address].flat().length > 6);
    const { row, refused } = await runAlone(t, manners, { flags });
    assertBetween(1, refused, 3 * IN_FLIGHT, "refusals");
    assertBetween(3, row.max_filter_size, 6, "max_filter_size");
  },

  async batch_too_large(t, entry) {
    const limit = Math.min(entry.max_batch ?? 10, 10);
    const refusal = (_, calls) => reworded(entry, [/\b100\b/, limit], [/\b101\b/, calls.length]);
    const manners = limited(refusal, (_, { calls }) => calls.length > limit);
    const { row, refused } = await runAlone(t, manners, { last: 200, flags: [] });
    assertBetween(1, refused, (entry.max_batch ? 1 : 5) * IN_FLIGHT, "refusals");
    assertBetween(entry.max_batch ? limit : limit / 2, row.max_batch, limit, "max_batch");
    assert.deepEqual(limitsIn(row), ["max_batch"]);
  },

  async history_pruned(t, entry) {
    const oldest = 201;
    const refusal = ({ blocks: [from] }) =>
      reworded(
        entry,
        [/(requested( height:)? |#)\d+/, `$1${from}`],
        [/(available|base height:) \d+/, `$1 ${oldest}`],
      );
    const manners = limited(refusal, (call) => call.blocks?.[0] < oldest);
    const { addNode, index, assertStored, rowOf } = await setUpPool(t);
    // The archive lags, so the run completes only if the pruned node stays in use.
    const respond = (call, honest) => (call.method === "eth_blockNumber" ? quantity(300) : honest());
    const [pruned, archive] = [await addNode(manners), await addNode({ respond })];
    await index(1, 400, ...rpcFlags(pruned, archive), ...BY_ADDRESS);
    await assertStored(1, 400);
    assert.equal((await rowOf(pruned)).earliest_block, oldest);
    assert.equal(pruned.calls.filter((call) => call.refused && isRangeSearch(call)).length, 0);
  },

  async block_not_yet_known(t, entry) {
    // More refusals than a task has attempts.
    const manners = limited(
      entry,
      firstFew(30, (call) => fetchesBlock(call, 59)),
    );
    const { node, row } = await runAlone(t, manners, { last: 60 });
    assert.equal(node.calls.filter((call) => call.refused).length, 30);
    assert.deepEqual(limitsIn(row), []);
  },

  async timeout(t, entry) {
    const manners = limited(entry, (call) => widthOf(call) > 20);
    const { node, refused } = await runAlone(t, manners);
    assertBetween(1, refused, node.calls.filter(isRangeSearch).length / 2, "refusals");
  },

  async transient(t, entry) {
    const namesHead = says(entry, /eth_blockNumber/);
    const applies = (call) => (namesHead ? call.method === "eth_blockNumber" : fetchesBlock(call, 25));
    const { row, refused } = await runAlone(t, limited(entry, firstFew(1, applies)), { last: 60 });
    assert.equal(refused, 1);
    assert.deepEqual(limitsIn(row), []);
  },
};

describe("a recorded refusal leads to the right action", { ...NEEDS_RECORDINGS, ...SIDE_BY_SIDE }, () => {
  const entries = NEEDS_RECORDINGS.skip ? [] : JSON.parse(readFileSync(RECORDING, "utf8"));
  for (const [index, entry] of entries.entries()) {
    const meaning = entry.variant ?? entry.meaning;
    test(`${meaning}, as ${entry.provider} says it (entry ${index})`, (t) => ACTIONS[meaning](t, entry));
  }
});
