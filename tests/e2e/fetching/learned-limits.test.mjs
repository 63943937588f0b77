import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Chain } from "../../support/mocks/chain.mjs";
import { noSuchMethod } from "../../support/mocks/honest-answers.mjs";
import {
  closedFor,
  firstFew,
  heldUntil,
  isRangeSearch,
  isSearch,
  limited,
  refusalSaying,
  widthOf,
} from "../../support/mocks/limited-node.mjs";
import { TOKENS } from "../../support/mocks/logs.mjs";
import { fetchesBlock } from "../../support/mocks/manners.mjs";
import {
  assertBetween,
  BY_ADDRESS,
  rpcFlags,
  setUpPool,
  SIDE_BY_SIDE,
  sparseChain,
  transfers,
} from "../../support/rigs/pool-rig.mjs";
import { madeUpAddress } from "../../support/random.mjs";
import { gate } from "../../support/wait.mjs";

const NO_HINT = refusalSaying("Policy QX-7 was applied to this call.", { code: -31999 });
const THROTTLED = refusalSaying("Too Many Requests", { http_status: 429 });
const MANY_ADDRESSES = [...TOKENS, ...Array.from({ length: 20 }, (_, i) => madeUpAddress("silent", i))];

const overCap =
  (cap) =>
  (call, { result }) =>
    isSearch(call) && result?.length > cap;

async function runAlone(t, manners, last, flags = BY_ADDRESS, chain = undefined) {
  const rig = await setUpPool(t, chain);
  const node = await rig.addNode(manners);
  await rig.index(1, last, ...rpcFlags(node), "--workers", 1, ...flags);
  await rig.assertStored(1, last);
  return { ...rig, node, row: await rig.rowOf(node) };
}

describe("a limit in words that give no hint is learned by behaviour", SIDE_BY_SIDE, () => {
  for (const [how, refusal] of Object.entries({
    "an error": NO_HINT,
    "a bare status": { http_status: 400, body: "" },
    "another language": refusalSaying("Die Anfrage wurde abgelehnt", { http_status: 403 }),
  })) {
    test(`a range, refused with ${how}`, async (t) => {
      const manners = limited(refusal, (call) => widthOf(call) > 300);
      const { row } = await runAlone(t, manners, 30_000, BY_ADDRESS, sparseChain(30_000, 10));
      assertBetween(150, row.max_range, 300, "max_range");
      assertBetween(1, manners.refusals.length, 40, "refusals");
    });
  }

  const OTHERS = {
    "a count of results": [overCap(30), BY_ADDRESS],
    "a batch size": [(_, { calls }) => calls.length > 5, []],
    "a ban on batches": [(_, { reply }) => Array.isArray(reply), []],
    "a method that is off": [isSearch, BY_ADDRESS],
    "a need for an address": [(call) => isSearch(call) && !call.params[0].address, ["--verify", "checked"]],
    "a count of addresses": [
      (call) => isSearch(call) && [call.params[0].address].flat().length > 6,
      MANY_ADDRESSES.flatMap((address) => ["--address", address]),
    ],
  };
  for (const [what, [exceeds, flags]] of Object.entries(OTHERS)) {
    test(what, async (t) => {
      const manners = limited(NO_HINT, exceeds);
      await runAlone(t, manners, 400, [...flags, "--give-up-after", 20]);
      assertBetween(1, manners.refusals.length, 60, "refusals");
    });
  }

  test("a pruned history", async (t) => {
    const { addNode, index, assertStored } = await setUpPool(t);
    const manners = limited(NO_HINT, (call) => call.blocks?.[0] < 300);
    await index(1, 400, ...rpcFlags(await addNode(manners), await addNode()), ...BY_ADDRESS, "--verify", "checked");
    await assertStored(1, 400);
    assertBetween(1, manners.refusals.length, 40, "refusals");
  });
});

describe("what was learned", SIDE_BY_SIDE, () => {
  for (const [what, [message, exceeds, flags]] of Object.entries({
    range: ["block range is limited to 12 blocks", (call) => widthOf(call) > 12, BY_ADDRESS],
    "cap on results": ["query returned more than 30 results", overCap(30), BY_ADDRESS],
    "batch size": ["maximum 7 calls in 1 batch", (_, { calls }) => calls.length > 7, []],
  })) {
    test(`a second run keeps to the ${what} that the first one met`, async (t) => {
      const manners = limited(refusalSaying(message), exceeds);
      const { node, index, assertStored } = await runAlone(t, manners, 200, flags);
      assert.ok(manners.refusals.splice(0).length > 0);
      await index(201, 400, ...rpcFlags(node), ...flags);
      await assertStored(1, 400);
      assert.equal(manners.refusals.length, 0);
    });
  }

  for (const [how, refusal] of Object.entries({
    stated: refusalSaying("query returned more than 30 results"),
    unexplained: NO_HINT,
  })) {
    test(`ranges grow again where logs are sparse, after a cap that is ${how}`, async (t) => {
      const chain = sparseChain(1_000_000, 10);
      for (let number = 1; number <= 200; number++) chain.logs.set(number, transfers(2, number));
      const manners = limited(refusal, overCap(30));
      const { node } = await runAlone(t, manners, 1_000_000, BY_ADDRESS, chain);
      assert.ok(manners.refusals.length > 0);
      assertBetween(10_000, Math.max(...node.calls.map(widthOf)), Infinity, "the widest search");
      // Without growth there would be over 60,000. How many there are with it depends on the workers' timing.
      assertBetween(1, node.calls.filter(isRangeSearch).length, 2000, "searches");
    });
  }

  for (const way of ["receipts", "a split filter"]) {
    test(`a single block over the cap is fetched by ${way}`, async (t) => {
      const chain = new Chain({ head: 100, logs: (number) => transfers(number === 17 ? 45 : 1, number) });
      const manners = limited(refusalSaying("query returned more than 20 results"), overCap(20));
      manners.respond = ({ method }, honest) => {
        if (way !== "receipts" && method === "eth_getBlockReceipts") throw noSuchMethod(method);
        return honest();
      };
      const { node } = await runAlone(t, manners, 30, BY_ADDRESS, chain);
      const served = node.calls.filter((call) => fetchesBlock(call, 17) && !call.refused);
      const methods = new Set(served.map(({ method }) => method));
      assert.ok(methods.has(way === "receipts" ? "eth_getBlockReceipts" : "eth_getLogs"));
    });
  }
});

describe("rate limits", SIDE_BY_SIDE, () => {
  const stating = (data) => ({ body: { id: 1, error: { code: -32005, message: "rate limited", data } } });
  for (const [where, refusal] of Object.entries({
    "Retry-After": { ...THROTTLED, headers: { "retry-after": "2" } },
    "the message": refusalSaying("Too many requests, retry in 2s"),
    "the error's data": stating({ rate: { backoff_seconds: 2 } }),
  })) {
    test(`no request is sent during a wait that is stated in ${where}`, async (t) => {
      const manners = limited(refusal, firstFew(1, isRangeSearch));
      await runAlone(t, manners, 30);
      const [refused] = manners.refusals;
      const later = manners.requests.slice(manners.requests.indexOf(refused) + 1);
      // Three others may have been on their way already.
      assertBetween(2000, later[3].at - refused.at, Infinity, "milliseconds waited");
    });
  }

  test("a worker does not sit out an hour's pause that another was asked for", async (t) => {
    const rig = await setUpPool(t);
    const paused = gate();
    let batches = 0;
    const rationed = await rig.addNode({
      async deliver({ calls, response }, honest) {
        if (calls.length < 8 || calls[0].method !== "eth_getBlockByNumber") return honest();
        // The first of two workers is answered only after the second has been refused.
        if (++batches !== 2) return paused.opened.then(() => sleep(300)).then(() => honest());
        response.writeHead(429, { "retry-after": "3600" }).end("Too Many Requests");
        paused.open();
      },
    });
    const other = await rig.addNode(heldUntil(paused.opened));
    await rig.index(1, 400, ...rpcFlags(rationed, other), "--workers", 8);
    await rig.assertStored(1, 400);
  });

  test("a rate limit that outlasts a task's attempts uses up none", async (t) => {
    // A call by hash may ride in the same request, and would count twice.
    const asksForBlock = (call) => fetchesBlock(call, 5) && call.params[0].fromBlock;
    const manners = limited(THROTTLED, firstFew(7, asksForBlock));
    const { db } = await runAlone(t, manners, 12);
    assert.equal(manners.refusals.length, 7);
    assert.equal(await db.value("select count(*) from dead_tasks"), 0);
  });

  test("a rate that was met is learned and stored", async (t) => {
    const manners = limited(THROTTLED, closedFor(1000));
    const { row } = await runAlone(t, manners, 12);
    assertBetween(0.1, row.max_rate, 50, "max_rate");
  });

  test("a configured rate is never exceeded, whatever the workers and batches", async (t) => {
    const rate = 20;
    const { addNode, folder, index, assertStored } = await setUpPool(t);
    const manners = limited(THROTTLED, () => false);
    const { url } = await addNode(manners);
    const file = folder.write("rpcs.json", JSON.stringify([{ url, rate }]));
    const began = performance.now();
    await index(1, 40, "--rpcs", file, "--workers", 4, "--chain", 31337);
    await assertStored(1, 40);
    // Counted from the start, since a busy server may see calls bunched that were sent apart.
    const times = manners.requests.flatMap(({ at, calls }) => calls.map(() => at - began));
    assert.ok(times.length > 4 * rate);
    times.forEach((ms, i) => assert.ok(ms >= 1000 * Math.floor(i / rate), `call ${i + 1} came at ${ms} ms`));
  });
});

test("1,000 events over 10 million blocks take under 1,000 calls", async (t) => {
  const { addNode, index, assertStored } = await setUpPool(t, sparseChain(10_000_000, 1000));
  const node = await addNode();
  // Made beforehand, or the node's slowness would shrink the requests.
  node.chain.logsBetween(1, 10_000_000);
  await index(1, 10_000_000, ...rpcFlags(node), "--address", TOKENS[0]);
  await assertStored(1, 10_000_000);
  t.diagnostic(`${node.calls.length} calls in ${node.httpRequests} HTTP requests`);
  assertBetween(1, node.calls.length, 999, "calls");
});
