import assert from "node:assert/strict";
import { test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { assertEventsEqual } from "../../support/events-table.mjs";
import { RpcError } from "../../support/mocks/honest-answers.mjs";
import { TOKENS } from "../../support/mocks/logs.mjs";
import { failAt, fetchesBlock } from "../../support/mocks/manners.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { rangesIn } from "../../support/stored-state.mjs";

const LIMITS = {
  "its width": ({ blocks: [from, to] }) => to - from >= 3 && "exceed maximum block range: 3",
  "its results": (_, logs) => logs.length > 8 && "query returned more than 8 results",
};

for (const [what, refusal] of Object.entries(LIMITS)) {
  test(`a range that is refused for ${what} is split`, async (t) => {
    let refused = 0;
    function respond(call, honest) {
      const message = call.method === "eth_getLogs" && refusal(call, honest());
      if (!message) return honest();
      refused++;
      throw new RpcError(-32005, message);
    }
    const { db, index, assertStored } = await setUp(t, { manners: { respond } });
    await index(1, 120, ...TOKENS.flatMap((token) => ["--address", token]));
    assert.ok(refused > 0);
    await assertStored(1, 120);
    assert.deepEqual(await rangesIn(db, "dead_tasks"), []);
  });
}

test("a worker that fails is recorded and replaced, and the run completes", async (t) => {
  let failuresLeft = 3;
  function deliver({ calls, response }, honest) {
    if (!calls.some((call) => fetchesBlock(call, 50)) || failuresLeft === 0) return honest();
    failuresLeft--;
    response.writeHead(500).end("Internal Server Error");
  }
  const { db, index, assertStored } = await setUp(t, { manners: { deliver } });
  await index(1, 100, "--workers", 1);
  await assertStored(1, 100);

  const executions = await db.query("select * from consumer_metrics order by started_at");
  const failed = executions.filter(({ status }) => status === "failed");
  assert.ok(failed.length > 0);
  for (const { error, ended_at, rpc_id } of failed) assert.ok(/500/.test(error) && ended_at && rpc_id, error);
  assert.equal(executions.at(-1).status, "completed");
  assert.equal(await db.value("select failed_workers from system_metrics"), failed.length);
});

test("blocks that always fail are named with exit 3, the rest is stored, and a rerun fills in", async (t) => {
  const { chain, db, node, run, index, assertStored } = await setUp(t, { manners: failAt(37, 84) });
  const { stdout, stderr } = assertStatus(await run(["--from", 1, "--to", 100]), 3);
  assert.match(stdout + stderr, /missing[^]*\b37\b[^]*\b84\b/i);
  const served = chain.expectedLogs(1, 100).filter((log) => ![37, 84].includes(Number(log.blockNumber)));
  await assertEventsEqual(db, chain.chainId, served);
  assert.deepEqual(await rangesIn(db, "gaps"), [
    [37, 37],
    [84, 84],
  ]);
  assert.deepEqual(await rangesIn(db, "dead_tasks"), [
    [37, 37],
    [84, 84],
  ]);
  for (const error of await db.column("select error from dead_tasks")) assert.match(error, /disk read error/);

  node.manners = {};
  await index(1, 100);
  await assertStored(1, 100);
  assert.deepEqual(await rangesIn(db, "gaps"), []);
  assert.deepEqual(await rangesIn(db, "dead_tasks"), []);
});

test("a run that can make no progress gives up with exit 3 and says why", async (t) => {
  const everyBlock = Array.from({ length: 1000 }, (_, i) => i + 1);
  const chain = tokenChain({ head: 1100 });
  const { db, run } = await setUp(t, { chain, manners: failAt(...everyBlock) });
  const { stdout, stderr } = assertStatus(await run(["--from", 1, "--to", 1000, "--give-up-after", 2]), 3);
  assert.match(stdout + stderr, /disk read error/);
  assert.match(stdout + stderr, /missing[^]*\b1\b.*\b1,?000\b/i);
  assert.deepEqual(await rangesIn(db, "gaps"), [[1, 1000]]);
});
