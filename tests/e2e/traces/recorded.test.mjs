import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { Chain } from "../../support/mocks/chain.mjs";
import { noSuchMethod, RpcError } from "../../support/mocks/honest-answers.mjs";
import { NEEDS_RECORDINGS, readBlock, recordedBlocks, recordedChain, recordedFolders, recordedText } from "../../support/recordings.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { assertTracesEqual, traceRows } from "../../support/traces-table.mjs";

const TRACING = /^(debug_trace|trace_)/;
const recording = (path) => JSON.parse(recordedText(`traces/${path}.json.gz`));

/** `answers` has a function for each tracing method that is served. */
const serving = (answers) => ({
  respond({ method, params }, honest) {
    if (!TRACING.test(method)) return honest();
    if (!answers[method]) throw noSuchMethod(method);
    return answers[method](...params);
  },
});

/** Every column but the stream's id. */
const storedRows = (db) => db.query("select to_jsonb(t) - 'stream_ids' as row from transaction_traces t order by transaction_index, trace_index");

/** For a recording without whole transactions, a block of a chain with unknown rules that has those of its roots. */
function blockAround(number, hash, roots) {
  const inBlock = { blockHash: hash, blockNumber: "0x" + number.toString(16) };
  const transactions = roots.map(({ action, transactionHash }) => ({
    ...{ ...inBlock, hash: transactionHash, from: action.from, to: action.to ?? null },
    ...{ value: action.value, input: action.input ?? action.init },
  }));
  const receipts = roots.map(({ transactionHash, error }, index) => ({
    ...{ ...inBlock, transactionHash, transactionIndex: "0x" + index.toString(16), logs: [] },
    ...{ status: error ? "0x0" : "0x1", gasUsed: "0x5208", cumulativeGasUsed: "0x" + (21000 * (index + 1)).toString(16) },
  }));
  const { header } = new Chain({ head: number, sparse: true }).at(number);
  return { chainId: 999_999, number, header: { ...header, hash, transactions: roots.map((root) => root.transactionHash) }, transactions, receipts, logs: [] };
}

const rootsOf = (entries) => entries.filter(({ type, traceAddress }) => type !== "reward" && traceAddress.length === 0);
const blockOfFlat = (entries) => blockAround(entries[0].blockNumber, entries[0].blockHash, rootsOf(entries));

async function indexed(t, block, answers) {
  const rig = await setUp(t, { chain: recordedChain([block]), manners: serving(answers) });
  return { ...rig, result: await rig.run(["--from", block.number, "--to", block.number, "--tasks", "traces", "--give-up-after", 3]) };
}

async function rowsFrom(t, block, answers) {
  const { db, result } = await indexed(t, block, answers);
  assertStatus(result, 0);
  return (await storedRows(db)).map(({ row }) => row);
}

describe("recorded traces", { ...NEEDS_RECORDINGS, concurrency: 2 }, () => {
  if (NEEDS_RECORDINGS.skip) return;

  for (const chain of recordedFolders("traces/calltracer")) {
    test(`callTracer's blocks of ${chain} are stored, with their withdrawals`, async (t) => {
      const blocks = recordedBlocks(`traces/calltracer/${chain}`);
      const byHash = (hash) => blocks.find(({ header }) => header.hash === hash).traces;
      const { db, index } = await setUp(t, { chain: recordedChain(blocks), manners: serving({ debug_traceBlockByHash: byHash }) });
      for (const { number } of blocks) await index(number, number, "--tasks", "traces");
      await assertTracesEqual(db, blocks.flatMap((block) => traceRows(block, block.traces.map(({ result }) => result))));
      const withdrawals = blocks.flatMap(({ header }) => header.withdrawals ?? []);
      assert.deepEqual(
        await db.query("select to_address, value from native_transfers where kind = 'withdrawal' order by value, to_address"),
        withdrawals
          .map(({ address, amount }) => ({ to_address: address, value: (BigInt(amount) * 10n ** 9n).toString() }))
          .sort((a, b) => Number(BigInt(a.value) - BigInt(b.value)) || (a.to_address < b.to_address ? -1 : 1)),
      );
    });
  }

  const flatReplies = ["trace_block-17073191", "trace_block-17073191-withdrawals", "trace_block-6500000", "trace_filter-21124438"];
  const flatBlocks = [
    ...recordedBlocks("traces/flat/ethereum").map((block) => [block.number, block.traces, block.transactions && block]),
    ...flatReplies.map((name) => [name, recording(`replies/${name}`).response.result]),
  ];
  for (const [name, entries, whole] of flatBlocks) {
    test(`the flat traces of ${name} are stored under their own paths`, async (t) => {
      const rows = await rowsFrom(t, whole || blockOfFlat(entries), { trace_block: () => entries });
      assert.deepEqual(
        rows.map((row) => [row.transaction_hash, row.trace_address, row.from_address, row.error !== null]),
        entries.filter(({ type }) => type !== "reward").map((one) => [one.transactionHash, one.traceAddress, one.action.from ?? one.action.address, !!one.error]),
      );
    });
  }

  test("a busy block of today's callTracer is stored", async (t) => {
    const trees = recording("replies/calltracer-24298763").response.result;
    const roots = trees.map(({ txHash, result }) => ({ transactionHash: txHash, error: result.error, action: { ...result, to: result.type === "CREATE" ? null : result.to } }));
    const block = blockAround(24_298_763, "0x" + "ab".repeat(32), roots);
    const { db, result } = await indexed(t, block, { debug_traceBlockByHash: () => trees });
    assertStatus(result, 0);
    await assertTracesEqual(db, traceRows(block, trees.map((tree) => tree.result)));
  });

  for (const name of ["1000000-subtraces", "1000690-create", "1000895-error"]) {
    test(`both forms of ${name} give the same rows`, async (t) => {
      const { traceBlock, callTracer } = recording(`both/ethereum-${name}`);
      const block = blockOfFlat(traceBlock);
      const flat = await rowsFrom(t, block, { trace_block: () => traceBlock });
      assert.equal(flat.length, traceBlock.length - 1);
      assert.deepEqual(await rowsFrom(t, block, { debug_traceBlockByHash: () => callTracer }), flat);
    });
  }

  test("a self-destruct that names no heir is no row: the flat form gives it, or the block is a gap", async (t) => {
    const { traceBlock, callTracer } = recording("both/ethereum-1011973-suicide");
    const block = blockOfFlat(traceBlock);
    const flat = await rowsFrom(t, block, { trace_block: () => traceBlock });
    assert.deepEqual([flat[1].type, flat[1].to_address, flat[1].value], ["selfdestruct", traceBlock[1].action.refundAddress, 5e16]);
    assert.deepEqual(await rowsFrom(t, block, { debug_traceBlockByHash: () => callTracer, trace_block: () => traceBlock }), flat);
    const { db, result } = await indexed(t, block, { debug_traceBlockByHash: () => callTracer });
    assert.match(assertStatus(result, 3).stderr, /a self-destruct does not say what it paid to whom/);
    assert.deepEqual(await storedRows(db), []);
  });

  describe("one transaction with its logs", () => {
    const path = "withlog/ethereum-20000000-one-transaction";
    const [block, { callTracerWithLog, flatCallTracer, transactionHash }] = [readBlock(`traces/${path}.json.gz`), recording(path)];
    // Only this transaction has a log with this contract and sender.
    const [{ address, topics }] = block.receipts[0].logs.filter((log) => log.topics.length > 1).slice(0, 1);
    async function run(t, answers) {
      const rig = await setUp(t, { chain: recordedChain([block]), manners: serving(answers) });
      const filter = ["--address", address, "--topic1", topics[1], "--topic2", topics[2]];
      const result = await rig.run(["--from", block.number, "--to", block.number, "--tasks", "traces", "--give-up-after", 3, ...filter]);
      return { result, rows: await storedRows(rig.db) };
    }

    test("gives the same rows in both forms", async (t) => {
      const nested = await run(t, { debug_traceBlockByHash: () => [{ txHash: transactionHash, result: callTracerWithLog }] });
      assertStatus(nested.result, 0);
      assert.equal(nested.rows.length, flatCallTracer.length);
      assert.deepEqual((await run(t, { trace_block: () => flatCallTracer })).rows, nested.rows);
    });

    test("is refused without a call that emitted one", async (t) => {
      const shorter = { ...callTracerWithLog, calls: callTracerWithLog.calls.slice(1) };
      const { result, rows } = await run(t, { debug_traceBlockByHash: () => [{ txHash: transactionHash, result: shorter }] });
      assert.match(assertStatus(result, 3).stderr, /its logs are not those of the receipt/);
      assert.deepEqual(rows, []);
    });
  });

  const other = "0x" + "12".repeat(20);
  const withRoot = (change) => (trees) => trees.map((tree, index) => (index === 3 ? { ...tree, result: { ...tree.result, ...change } } : tree));
  const faults = {
    "is left out": (trees) => trees.filter((_, index) => index !== 3),
    "has another sender": withRoot({ from: other }),
    "has another receiver": withRoot({ to: other }),
    "has another value": withRoot({ value: "0x123" }),
    "has another input": withRoot({ input: "0x1234" }),
    "has another outcome": withRoot({ error: "execution reverted" }),
    "has used other gas": withRoot({ gasUsed: "0x1" }),
  };
  for (const [fault, alter] of Object.entries(faults)) {
    test(`a root call that ${fault} is refused`, async (t) => {
      const block = readBlock("traces/calltracer/ethereum/22244135.json.gz");
      const { db, result } = await indexed(t, block, {
        debug_traceBlockByHash: () => alter(block.traces),
        debug_traceTransaction: () => Promise.reject(new RpcError(-32000, "transaction not found")),
      });
      assert.notEqual(result.status, 0);
      assert.match(result.stderr, new RegExp(`transaction ${block.transactions[3].hash.slice(0, 12)}.*${fault}`));
      assert.deepEqual(await storedRows(db), []);
    });
  }

  test("an altered withdrawal is refused", async (t) => {
    const block = readBlock("traces/calltracer/ethereum/22244135.json.gz");
    block.header.withdrawals[0].address = other;
    const { db, result } = await indexed(t, block, { debug_traceBlockByHash: () => block.traces });
    assert.match(result.stderr, /the withdrawals do not reproduce their root/);
    assert.deepEqual(await db.query("select * from native_transfers"), []);
  });
});
