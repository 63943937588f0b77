import assert from "node:assert/strict";
import { test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { assertEventsEqual } from "../../support/events-table.mjs";
import { matches } from "../../support/mocks/honest-answers.mjs";
import { eventLog, HOLDERS, TOKENS, topicOf, TRANSFER } from "../../support/mocks/logs.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { assertIndexed, rangesIn } from "../../support/stored-state.mjs";

const requestsForLogs = (node) => node.count("eth_getLogs") + node.count("eth_getBlockReceipts");

test("a run stores each log of its range, both ends included, and no other", async (t) => {
  const transfer = eventLog(TOKENS[0], TRANSFER, [HOLDERS[0], HOLDERS[1], 5]);
  const chain = tokenChain({ logs: () => [transfer, transfer] });
  const { db, index, assertStored } = await setUp(t, { chain });
  await index(10, 90);
  await assertStored(10, 90);
  assert.deepEqual(await rangesIn(db, "coverage"), [[10, 90]]);
  assert.deepEqual(await rangesIn(db, "gaps"), []);
});

for (const [what, to] of [
  ["final blocks", 100],
  ["blocks up to the head", 200],
]) {
  test(`a rerun over ${what} asks for no logs or receipts`, async (t) => {
    const { node, index, assertStored } = await setUp(t);
    await index(1, to);
    const asked = requestsForLogs(node);
    await index(1, to);
    assert.equal(requestsForLogs(node), asked);
    await assertStored(1, to);
  });
}

test("overlapping ranges fetch only the blocks that are new", async (t) => {
  const { node, index, assertStored } = await setUp(t);
  await index(40, 80);
  await index(60, 100);
  node.calls.length = 0;
  await index(20, 120);
  await assertStored(20, 120);
  assert.deepEqual(
    node.fetches().filter(({ blocks: [from, to] }) => from <= 100 && to >= 40),
    [],
  );
});

test("a run works on its own range and leaves the space between two ranges alone", async (t) => {
  const { chain, db, index } = await setUp(t);
  await index(10, 20);
  await index(50, 60);
  await assertEventsEqual(db, chain.chainId, [...chain.expectedLogs(10, 20), ...chain.expectedLogs(50, 60)]);
  assert.deepEqual(await rangesIn(db, "gaps"), []);
});

test("overlapping filters store the logs that they share once", async (t) => {
  const { chain, db, index, assertStored } = await setUp(t);
  await index(1, 100, "--address", TOKENS[0]);
  await index(1, 100, "--event", TRANSFER);
  const inEither = (log) => log.address === TOKENS[0] || log.topics[0] === topicOf(TRANSFER);
  await assertEventsEqual(db, chain.chainId, chain.expectedLogs(1, 100).filter(inEither));
  await index(1, 100);
  await assertStored(1, 100);
});

test("a filter inside one that is stored asks for nothing and removes nothing", async (t) => {
  const { node, index, assertStored } = await setUp(t);
  await index(1, 100);
  const asked = requestsForLogs(node);
  await index(1, 100, "--address", TOKENS[1]);
  assert.equal(requestsForLogs(node), asked);
  await assertStored(1, 100);
});

test("two processes that start at once on a fresh database store each log once", async (t) => {
  const { db, run, assertStored } = await setUp(t, { chain: tokenChain({ head: 700 }) });
  const results = await Promise.all([0, 1].map(() => run(["--from", 1, "--to", 600])));
  for (const result of results) assertStatus(result, 0);
  await assertStored(1, 600);
  await assertIndexed(db);
});

test("processes with overlapping ranges and filters store each log once", async (t) => {
  const { chain, db, run, index } = await setUp(t, { chain: tokenChain({ head: 700 }) });
  await index(1, 5);
  const results = await Promise.all([
    run(["--from", 1, "--to", 400]),
    run(["--from", 200, "--to", 600]),
    run(["--from", 1, "--to", 700, "--address", TOKENS[0]]),
  ]);
  for (const result of results) assertStatus(result, 0);
  const ofToken = chain.expectedLogs(601, 700).filter((log) => matches(log, { address: TOKENS[0] }));
  await assertEventsEqual(db, chain.chainId, [...chain.expectedLogs(1, 600), ...ofToken]);
  await assertIndexed(db);
});
