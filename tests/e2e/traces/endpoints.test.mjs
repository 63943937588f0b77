import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertStatus, startEthidx } from "../../support/ethidx.mjs";
import { RpcError } from "../../support/mocks/honest-answers.mjs";
import { startNode } from "../../support/mocks/node.mjs";
import { CALL_TRACER, FLAT, madeUpTree, tracing } from "../../support/mocks/tracer.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { assertTracesEqual, madeUpRows } from "../../support/traces-table.mjs";

const TRACES = ["--tasks", "traces"];
const RANGE = ["--from", 1, "--to", 40, ...TRACES];

/** The first options are those of the rig's own node. `rpcs` names all the nodes. */
async function setUpTracers(t, options = {}, ...others) {
  const chain = tokenChain({ bodies: true });
  const rig = await setUp(t, { chain, manners: tracing(chain, options) });
  const nodes = [rig.node];
  for (const more of others) nodes.push(await startNode(chain, tracing(chain, more)));
  t.after(() => Promise.all(nodes.slice(1).map((node) => node.close())));
  const coverage = () => rig.db.query("select distinct verification, confirmed from coverage where task = 'traces'");
  return { ...rig, nodes, coverage, rpcs: nodes.flatMap(({ url }) => ["--rpc", url]) };
}

/** Gives the first transaction of the block another tree. */
const inBlock = (number, change) => (transaction, receipt) => {
  const tree = madeUpTree(transaction, receipt);
  return Number(receipt.blockNumber) === number && receipt.transactionIndex === "0x0" ? change(tree) : tree;
};
const withoutPayment = inBlock(7, (tree) => ({ ...tree, calls: tree.calls.slice(0, -1) }));
const isOfBlock = (chain, number, { params: [key] }) => [chain.at(number).header.hash, "0x" + number.toString(16)].includes(key);

describe("tracing endpoints", { concurrency: 3 }, () => {
  for (const methods of [CALL_TRACER, FLAT, ["debug_traceBlockByNumber"]]) {
    test(`one that serves ${methods[0]} is believed, and the coverage says so`, async (t) => {
      const { chain, db, succeed, coverage } = await setUpTracers(t, { methods });
      const { stdout } = await succeed(RANGE);
      await assertTracesEqual(db, madeUpRows(chain, 1, 40));
      assert.deepEqual(await coverage(), [{ verification: "checked", confirmed: false }]);
      assert.match(stdout, /Trust: .*one endpoint's word/);
    });
  }

  test("two in different forms confirm each other, and --verify receipts claims no proof", async (t) => {
    const { chain, db, succeed, coverage, rpcs } = await setUpTracers(t, {}, { methods: FLAT }, { methods: [] });
    assert.match((await succeed([...RANGE, ...rpcs, "--verify", "receipts"])).stderr, /no root covers traces/);
    await assertTracesEqual(db, madeUpRows(chain, 1, 40));
    assert.deepEqual(await coverage(), [{ verification: "checked", confirmed: true }]);
  });

  test("one that does not trace goes on serving events", async (t) => {
    const { chain, db, succeed, assertStored, rpcs, nodes } = await setUpTracers(t, { methods: [] }, { methods: FLAT });
    await succeed(["--from", 1, "--to", 130, "--tasks", "events,traces", ...rpcs]);
    await assertTracesEqual(db, madeUpRows(chain, 1, 130));
    await assertStored(1, 130);
    assert.deepEqual(await db.query("select from rpcs where lies > 0"), []);
    assert.ok(nodes[0].count("trace_block") < 60);
  });

  for (const [name, flags] of [["a backfill", RANGE], ["a follower", ["--from", 1, ...TRACES]]]) {
    test(`with none, ${name} says so at the start`, async (t) => {
      const { db, run } = await setUpTracers(t, { methods: [] });
      const { stderr } = assertStatus(await run(flags), 1);
      assert.match(stderr, /no endpoint gives traces.*neither debug_traceBlockByHash nor trace_block/);
      assert.deepEqual(await db.query("select from coverage"), []);
    });
  }

  test("one without old state gives the blocks that it can, and names the rest", async (t) => {
    const alter = (call, result) => {
      if (Number(call.params[0]) <= 100) throw new RpcError(-32000, "required historical state unavailable (reexec=128)");
      return result;
    };
    const { chain, db, run } = await setUpTracers(t, { methods: FLAT, alter });
    const { stdout, stderr } = assertStatus(await run(["--from", 1, "--to", 120, ...TRACES]), 3);
    assert.match(stdout, /missing 1.100\./);
    assert.match(stderr, /lacks the state to trace blocks up to 100; add an archive node/);
    await assertTracesEqual(db, madeUpRows(chain, 101, 120));
  });

  test("a dropped payment, which no check shows, is outvoted by two others", async (t) => {
    const { chain, db, succeed, rpcs } = await setUpTracers(t, { treeOf: withoutPayment }, {}, { methods: FLAT });
    await succeed([...RANGE, ...rpcs]);
    await assertTracesEqual(db, madeUpRows(chain, 1, 40));
  });

  test("between two that differ on it, the block is a gap", async (t) => {
    const { db, run, rpcs } = await setUpTracers(t, { treeOf: withoutPayment }, { methods: FLAT });
    assert.match(assertStatus(await run([...RANGE, ...rpcs]), 3).stdout, /missing 7\./);
    assert.deepEqual(await db.query("select from transaction_traces where block_number = 7"), []);
  });

  test("a later endpoint shows what the first left out", async (t) => {
    const { chain, db, succeed, rpcs } = await setUpTracers(t, { treeOf: withoutPayment }, {}, { methods: FLAT });
    await succeed(RANGE);
    await succeed([...RANGE, ...rpcs]);
    await assertTracesEqual(db, madeUpRows(chain, 1, 40));
  });

  const spoilt = {
    "runs out of time for": (tree) => [{ txHash: tree.txHash, error: "execution timeout" }],
    "leaves out": () => [],
  };
  for (const [fault, spoil] of Object.entries(spoilt)) {
    const spoiling = (chain, methods) =>
      tracing(chain, { methods, alter: (call, result) => (isOfBlock(chain, 7, call) ? [...spoil(result[0]), ...result.slice(1)] : result) });

    test(`a transaction that the tracer ${fault} is traced alone`, async (t) => {
      const { chain, db, node, succeed } = await setUpTracers(t);
      node.manners = spoiling(chain, CALL_TRACER);
      await succeed(RANGE);
      await assertTracesEqual(db, madeUpRows(chain, 1, 40));
    });

    test(`where it cannot be, the block of a transaction that the tracer ${fault} is a gap`, async (t) => {
      const { chain, db, node, run } = await setUpTracers(t);
      node.manners = spoiling(chain, ["debug_traceBlockByHash"]);
      const { stdout, stderr } = assertStatus(await run(RANGE), 3);
      assert.match(stdout, /missing 7\./);
      assert.match(stderr, new RegExp(`transaction ${chain.at(7).transactions[0].hash}: (execution timeout|it is left out)`));
      await assertTracesEqual(db, [...madeUpRows(chain, 1, 6), ...madeUpRows(chain, 8, 40)]);
    });
  }

  test("flat traces with a hole in their paths, or of another block, are refused", async (t) => {
    const { chain, db, node, run } = await setUpTracers(t);
    for (const [change, cause] of [
      [(entries) => entries.filter((_, index) => index !== 1), /its list of calls has gaps/],
      [(entries) => entries.map((entry) => ({ ...entry, blockHash: chain.at(8).header.hash })), /traces of another block/],
    ]) {
      node.manners = tracing(chain, { methods: FLAT, alter: (call, result) => (isOfBlock(chain, 7, call) ? change(result) : result) });
      assert.match(assertStatus(await run(["--from", 7, "--to", 7, ...TRACES, "--give-up-after", 2]), 3).stderr, cause);
    }
    assert.deepEqual(await db.query("select from transaction_traces"), []);
  });

  test("Nethermind's misplaced logs are no reason to refuse its calls", async (t) => {
    const treeOf = inBlock(7, (tree) => ({ ...tree, logs: tree.calls[0].logs }));
    const { chain, db, node, succeed } = await setUpTracers(t, { treeOf });
    const { respond } = node.manners;
    node.manners.respond = (call, honest) => (call.method === "web3_clientVersion" ? "Nethermind/v1.31.0" : respond(call, honest));
    await succeed(RANGE);
    await assertTracesEqual(db, madeUpRows(chain, 1, 40));
  });

  for (const methods of [CALL_TRACER, FLAT]) {
    test(`calls that nest 1,024 deep are stored from ${methods[0]}`, async (t) => {
      const treeOf = inBlock(7, (tree) => {
        const leaf = { type: "CALL", from: tree.to, to: tree.to, value: "0x1", gas: "0x9", gasUsed: "0x5", input: "0x" };
        let deepest = leaf;
        // Paths that vary do not compress to fit in an index.
        for (let depth = 1; depth < 1024; depth++) deepest = { ...leaf, calls: [...Array((depth * depth) % 7 % 3).fill(leaf), deepest] };
        return { ...tree, calls: [...tree.calls, deepest] };
      });
      const { chain, db, succeed } = await setUpTracers(t, { methods, treeOf });
      await succeed(["--from", 7, "--to", 7, ...TRACES]);
      await assertTracesEqual(db, madeUpRows(chain, 7, 7, treeOf));
      assert.deepEqual(await db.query("select max(cardinality(trace_address)) from transaction_traces"), [{ max: 1024 }]);
    });
  }
});

describe("outsize traces", () => {
  const withInputs = (count) =>
    inBlock(7, (tree) => ({ ...tree, calls: [...tree.calls, ...Array(count).fill({ ...tree.calls.at(-1), input: "0x" + "ab".repeat(500_000) })] }));

  test("many large ones are taken a few at a time", async (t) => {
    const large = (transaction, receipt) => withInputs(12)(transaction, { ...receipt, blockNumber: 7 });
    const { db, succeed } = await setUpTracers(t, { treeOf: large });
    await succeed(["--from", 5, "--to", 16, ...TRACES, "--workers", 1]);
    const [{ count }] = await db.query("select count(*)::int from transaction_traces where length(input) = 500000");
    const [{ blocks }] = await db.query("select count(distinct block_number)::int as blocks from transaction_traces");
    assert.ok(blocks > 8);
    assert.equal(count, 12 * blocks);
    assert.deepEqual(await db.query("select min(from_block), max(to_block), sum(to_block - from_block + 1)::int from coverage"), [{ min: 5, max: 16, sum: 12 }]);
  });

  test("one of 100 MB is stored", async (t) => {
    const { db, succeed } = await setUpTracers(t, { treeOf: withInputs(100) });
    await succeed(["--from", 5, "--to", 12, ...TRACES]);
    assert.deepEqual(await db.query("select count(*)::int, count(distinct block_number)::int as blocks from transaction_traces where length(input) = 500000 or block_number <> 7 and trace_index = 0 and transaction_index = 0"), [{ count: 107, blocks: 8 }]);
  });
});

describe("the commands", { concurrency: 2 }, () => {
  test("export, status and drop take traces", async (t) => {
    const { chain, db, succeed } = await setUpTracers(t);
    await succeed(RANGE);
    const command = async (...args) => assertStatus(await startEthidx([...args, "--db", db.url]).finished, 0).stdout;
    const lines = (await command("export", ...TRACES, "--format", "jsonl")).trim().split("\n").map(JSON.parse);
    assert.deepEqual(
      lines.map((line) => [line.transaction_hash, line.trace_address, line.value, line.reverted]),
      madeUpRows(chain, 1, 40).map((row) => [row.transaction_hash, row.trace_address, row.value, false]),
    );
    assert.match(await command("status"), /traces/);
    await command("drop", "--chain", chain.chainId, "--from", 21, "--yes");
    await assertTracesEqual(db, madeUpRows(chain, 1, 20));
  });

  test("verify finds and repairs traces and transactions that are missing, extra or altered", async (t) => {
    const { chain, db, succeed, run } = await setUpTracers(t);
    await succeed(["--from", 1, "--to", 40, "--tasks", "traces,transactions"]);
    const verify = (...more) => run(["verify", "--from", 1, "--to", 40, ...more]);
    assert.match(assertStatus(await verify(), 0).stdout, /Compared the stored traces with \d+ traces[^]*No row is missing/);
    await db.query(`delete from transaction_traces where block_number = 3 and transaction_index = 0 and trace_index = 1;
                    update transaction_traces set value = 5 where block_number = 5 and transaction_index = 0 and trace_index = 1;
                    update transaction_traces set trace_index = 99 where block_number = 9 and transaction_index = 0 and trace_index = 1;
                    update transactions set value = 5 where block_number = 11 and transaction_index = 0`);
    assert.match(assertStatus(await verify(), 3).stdout, /Found 2 missing, 1 extra and 2 altered rows, in blocks 3, 5, 9, 11/);
    assertStatus(await verify("--repair"), 0);
    assertStatus(await verify(), 0);
    await assertTracesEqual(db, madeUpRows(chain, 1, 40));
  });

  test("a filter on logs takes the traces of their transactions", async (t) => {
    const { chain, db, succeed } = await setUpTracers(t);
    const { address } = chain.at(3).logs[0];
    await succeed([...RANGE, "--address", address]);
    const emitters = new Set(chain.logsBetween(1, 40).filter((log) => log.address === address).map((log) => log.transactionHash));
    await assertTracesEqual(db, madeUpRows(chain, 1, 40).filter((row) => emitters.has(row.transaction_hash)));
  });
});
