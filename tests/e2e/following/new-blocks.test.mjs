// One fetch of the newest block, from a node that is still at work on it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { matches } from "../../support/mocks/honest-answers.mjs";
import { atLevel, FILTERED, knownChain, setUpPool, UNFILTERED } from "../../support/rigs/lies-rig.mjs";
import { eventLog, HOLDERS, TOKENS, tokenTraffic, TRANSFER } from "../../support/mocks/logs.mjs";
import { assertTransactionsStored } from "../../support/transactions-table.mjs";
import { waitUntil } from "../../support/wait.mjs";

const HEAD = 200;
const transfer = (token, value) => eventLog(token, TRANSFER, [HOLDERS[0], HOLDERS[1], value]);
const logs = (number, fork) =>
  number < HEAD ? tokenTraffic()(number, fork) : [1, 0, 2].map((token) => transfer(TOKENS[token], fork));
const setUpHead = (t) => setUpPool(t, { chain: knownChain({ logs, bodies: true }) });
const isOfHead = ({ blocks }) => blocks?.[0] === HEAD;
const isAskedBy = ({ method, params }) => (item) => method !== "eth_getLogs" || matches(item, params[0]);

const RUNS = {
  checked: FILTERED,
  bloom: atLevel("bloom", FILTERED),
  receipts: UNFILTERED,
  transactions: { flags: ["--tasks", "transactions"] },
};

const argsOf = ({ flags }) => ["--from", HEAD, "--to", HEAD, "--library", "off", "--log-level", "debug", ...flags];

async function assertHeadStored(rig, { filter }) {
  await (filter ? rig.assertStored(HEAD, HEAD, filter) : assertTransactionsStored(rig, HEAD, HEAD));
  assert.equal((await rig.rpcOf(rig.node)).lies, 0);
}

const searchOr = (forReceipts) => (rig, call, honest) =>
  call.method === "eth_getLogs" ? [] : forReceipts(honest());

// Each answers the calls for the head's logs and receipts.
const TROUBLES = {
  "has no logs and no receipts yet": searchOr(() => null),
  "has only the first receipt yet": searchOr((receipts) => receipts.slice(0, 1)),
  "is replaced between the calls"({ chain }, call, honest) {
    const hash = call.params[0].blockHash ?? call.params[0];
    const isByHash = chain.withHash(hash);
    chain.reorg(HEAD);
    // As a node does that looks a hash up by its height.
    if (isByHash) return chain.at(HEAD)[call.method === "eth_getLogs" ? "logs" : "receipts"].filter(isAskedBy(call));
    return honest();
  },
};

for (const [trouble, answer] of Object.entries(TROUBLES)) {
  for (const [name, run] of Object.entries(RUNS)) {
    test(`${name}: a new block that ${trouble} is asked for again, and nobody is blamed`, async (t) => {
      const rig = await setUpHead(t);
      rig.node.manners.respond = (call, honest) => (isOfHead(call) ? answer(rig, call, honest) : honest());
      const running = rig.start(argsOf(run));
      await waitUntil("the fetch fails", () => !running.running || running.stderr.includes("hands back blocks"));
      assert.equal(await rig.db.value("select count(*) from coverage"), 0);
      rig.node.manners = {};
      assertStatus(await running.finished, 0);
      await assertHeadStored(rig, run);
    });
  }
}

const QUICK = {
  "a filter": [atLevel("checked", FILTERED), "eth_getLogs"],
  "no filter": [UNFILTERED, "eth_getBlockReceipts"],
  "a filter that its bloom rules out": [atLevel("checked", { flags: ["--address", HOLDERS[0]] }), "eth_getLogs"],
};

for (const [name, [run, method]] of Object.entries(QUICK)) {
  test(`with ${name}, a new block takes one round trip`, async (t) => {
    const rig = await setUpHead(t);
    let lastFetch;
    rig.node.manners.deliver = ({ calls }, send) => {
      if (calls.some(isOfHead)) lastFetch = calls.map((call) => call.method);
      send();
    };
    await rig.succeed(argsOf(run));
    assert.deepEqual(lastFetch, ["eth_getBlockByNumber", method]);
    if (run.filter) await assertHeadStored(rig, run);
  });
}

