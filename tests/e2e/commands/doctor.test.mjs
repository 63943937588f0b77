import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Chain } from "../../support/mocks/chain.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { isSearch, limited, refusalSaying, widthOf } from "../../support/mocks/limited-node.mjs";
import { BUSY, rpcFlags, setUpPool, SIDE_BY_SIDE } from "../../support/rigs/pool-rig.mjs";
import { hasTable } from "../../support/stored-state.mjs";

const refusing = (message, exceeds) => limited(refusalSaying(message), exceeds);
const hangingUp = { deliver: ({ response }) => response.destroy() };

const HEALTHY = {
  ...{ usable: true, problem: null, chain_id: 31337, head: BUSY.head, finalized: BUSY.finalized },
  ...{ earliest_block: 0, logs: true, logs_without_address: true, receipts: true },
  ...{ max_range: null, max_batch: null },
};

/** The manners of a node, and how its report differs from a healthy one's. */
const FINDINGS = {
  "a node with no limits": [{}, {}],
  "a stated range": [refusing("max block range 50", (call) => widthOf(call) > 50), { max_range: 50 }],
  "an unstated range": [refusing("declined", (call) => widthOf(call) > 77), { max_range: 77 }],
  "a stated batch size": [
    refusing("maximum 10 calls in 1 batch", (_, { calls }) => calls.length > 10),
    { max_batch: 10 },
  ],
  "an unstated batch size": [
    refusing("batch too large", (_, { calls }) => calls.length > 25),
    { max_batch: 25 },
  ],
  "pruned history": [
    refusing("pruned history unavailable", (call) => call.blocks?.[0] < 123),
    { earliest_block: 123 },
  ],
  "history that is answered as empty": [
    { respond: (call, honest) => (call.blocks?.[1] < 123 ? [] : honest()) },
    { earliest_block: 123 },
  ],
  "missing receipts": [
    refusing("Method not found", (call) => call.method === "eth_getBlockReceipts"),
    { receipts: false },
  ],
  "missing logs": [refusing("Method not found", isSearch), { logs: false, logs_without_address: false }],
  "a need for an address": [
    refusing("Please specify an address", (call) => isSearch(call) && !call.params[0].address),
    { logs_without_address: false },
  ],
};

describe("ethidx doctor", SIDE_BY_SIDE, () => {
  for (const [what, [manners, differences]] of Object.entries(FINDINGS)) {
    test(`--json reports ${what}`, async (t) => {
      const { addNode, run } = await setUpPool(t);
      const { stdout } = assertStatus(
        await run(["doctor", "--json", ...rpcFlags(await addNode(manners))]),
        0,
      );
      const [report] = JSON.parse(stdout).endpoints;
      assert.deepEqual(report, { ...report, ...HEALTHY, ...differences });
    });
  }

  test("prints a row for each endpoint with its verdict, and writes nothing", async (t) => {
    const { addNode, db, run } = await setUpPool(t);
    const rows = [
      [await addNode(), /31337 +464 +\d+ +0 +yes +yes +no limit +no limit +ok$/],
      [await addNode(FINDINGS["a stated range"][0]), /yes +50 +no limit +ok$/],
      [await addNode({}, new Chain({ chainId: 56 })), /on chain 56, not 31337$/],
      [await addNode(limited({ http_status: 401, body: "" }, () => true)), /not authorized.*401/],
      [await addNode(hangingUp), /- +- +- +\w/],
      [await addNode({ deliver() {} }), /no answer/],
    ];
    const { stdout } = assertStatus(await run(["doctor", ...rpcFlags(...rows.map(([node]) => node))]), 0);
    assert.match(stdout, /PostgreSQL \d+[^]*2 of 6 endpoints/);
    for (const [{ port }, verdict] of rows) {
      assert.match(stdout.match(new RegExp(`:${port} .*`))[0].trimEnd(), verdict);
    }
    assert.equal(await hasTable(db, "rpcs"), false);
  });

  test("fails when no endpoint can be used", async (t) => {
    const { addNode, run } = await setUpPool(t);
    const { stdout } = assertStatus(
      await run(["doctor", "--json", ...rpcFlags(await addNode(hangingUp))]),
      1,
    );
    const { database, endpoints } = JSON.parse(stdout);
    assert.deepEqual([database.usable, endpoints[0].usable, endpoints[0].head], [true, false, null]);
    assert.match(endpoints[0].problem, /\w/);
  });
});
