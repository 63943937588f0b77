import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { assertStatus, startEthidx } from "../../support/ethidx.mjs";
import { assertEventsEqual } from "../../support/events-table.mjs";
import { Chain } from "../../support/mocks/chain.mjs";
import { RpcError } from "../../support/mocks/honest-answers.mjs";
import { senderAt } from "../../support/mocks/made-up-block.mjs";
import { startNode } from "../../support/mocks/node.mjs";
import { CALL_TRACER, tracing } from "../../support/mocks/tracer.mjs";
import { madeUpAddress, madeUpHash, seededRandom } from "../../support/random.mjs";
import { NEEDS_RECORDINGS, readBlock, recordedChain } from "../../support/recordings.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";

const WALLET = madeUpAddress("wallet");
const asTopic = (address) => "0x" + address.slice(2).padStart(64, "0");
const involves = (accounts) => (log) => accounts.some((one) => log.address === one || log.topics.includes(asTopic(one)));

/** Each block has logs that name the wallet in one of the ways, in two at once, or that only look as if they did. */
function walletLogs(number) {
  const [contract, kind, own, other] = [madeUpAddress("contract"), madeUpHash("kind"), asTopic(WALLET), asTopic(madeUpAddress("other", number))];
  const log = (address, ...topics) => ({ address, topics, data: own });
  const ways = [log(WALLET, kind), log(contract, own), log(contract, kind, own), log(contract, kind, other, own), log(contract, kind, other, other, own), log(WALLET, kind, own, own)];
  return [log(contract, kind, other), ...(number % 7 < 6 ? [ways[number % 7]] : []), log(contract, kind, "0x01" + own.slice(4))];
}

describe("an account's logs", { concurrency: 3 }, () => {
  const expected = (chain, accounts = [WALLET]) => chain.expectedLogs(1, 200).filter(involves(accounts));

  for (const level of ["auto", "checked", "bloom", "receipts"]) {
    test(`are those that it emitted or that have it in a topic, at ${level}`, async (t) => {
      const { chain, db, index } = await setUp(t, { chain: new Chain({ logs: walletLogs }) });
      await index(1, 200, "--account", WALLET, "--verify", level);
      await assertEventsEqual(db, chain.chainId, expected(chain));
    });
  }

  test("narrow the other filters", async (t) => {
    const { chain, db, index } = await setUp(t, { chain: new Chain({ logs: walletLogs }) });
    await index(1, 200, "--account", WALLET, "--event", madeUpHash("kind"), "--address", madeUpAddress("contract"));
    await assertEventsEqual(db, chain.chainId, expected(chain).filter((log) => log.address !== WALLET && log.topics[0] === madeUpHash("kind")));
  });

  test("are one stream for 10,000 accounts, which a second run finds stored and verify finds whole", async (t) => {
    const { chain, db, node, succeed, folder } = await setUp(t, { chain: new Chain({ logs: walletLogs }) });
    const accounts = [WALLET, ...Array.from({ length: 9999 }, (_, index) => madeUpAddress("other", 3 * index))];
    const file = folder.write("ethidx.toml", `[streams.wallets]\nfrom = 1\nto = 200\naccount = ${JSON.stringify(accounts)}\n`);
    await succeed(["--config", file]);
    await assertEventsEqual(db, chain.chainId, expected(chain, accounts.slice(0, 100)));
    assert.deepEqual(await db.query("select name from streams"), [{ name: "wallets" }]);
    assert.ok(node.calls.length < 1000, `${node.calls.length} calls`);
    await succeed(["verify", "--from", 1, "--to", 200]);
  });

  test("stay when another stream replaces its own, and are exported alone", async (t) => {
    const { chain, db, index } = await setUp(t, { chain: new Chain({ logs: walletLogs }) });
    await index(1, 200, "--account", WALLET);
    await index(1, 200, "--address", madeUpAddress("contract"), "--verify", "receipts");
    await assertEventsEqual(db, chain.chainId, chain.expectedLogs(1, 200));
    const { stdout } = assertStatus(await startEthidx(["export", "--account", WALLET, "--format", "jsonl", "--db", db.url]).finished, 0);
    assert.equal(stdout.trim().split("\n").length, expected(chain).length);
  });

  test("mistakes are named", async (t) => {
    const { run } = await setUp(t);
    assert.match(assertStatus(await run(["--from", 1, "--account", "0x12"]), 2).stderr, /--account.*is not an address/);
    assert.match(assertStatus(await run(["--from", 1, "--only-sent"]), 2).stderr, /--only-sent.*needs an account/);
    assert.match(assertStatus(await run(["drop", "--chain", 31337, "--account", WALLET, "--yes"]), 2).stderr, /does not take --account/);
  });
});

describe("an account's transactions", { concurrency: 2 }, () => {
  const SENDER = senderAt(0);
  const RECEIVER = madeUpAddress("receiver");

  /** In a million blocks, the sender has one transaction in each of 100. */
  function sparseChain() {
    const random = seededRandom("sent");
    const heights = new Set();
    while (heights.size < 100) heights.add(1 + random.below(1_000_000));
    const logs = new Map([...heights].map((number) => [number, [{ address: RECEIVER, topics: [], data: "0x" }]]));
    return new Chain({ head: 1_001_000, sparse: true, bodies: true, logs });
  }

  async function assertFound(t, { methods, alter, flags = [], account = SENDER, others = [], latency = 0 }) {
    const chain = sparseChain();
    const deliver = (_, honest) => sleep(latency).then(honest);
    const { db, node, index } = await setUp(t, { chain, manners: { ...tracing(chain, { methods, alter }), ...(latency && { deliver }) } });
    const nodes = [node, ...(await Promise.all(others.map((more) => startNode(chain, tracing(chain, { methods: more })))))];
    t.after(() => Promise.all(nodes.slice(1).map((one) => one.close())));
    const { stdout } = await index(1, 1_000_000, "--account", account, "--tasks", "transactions", ...flags, ...nodes.flatMap(({ url }) => ["--rpc", url]));
    const heights = (await db.query("select block_number from transactions order by 1")).map((row) => row.block_number);
    assert.deepEqual(heights, [...chain.logs.keys()].sort((a, b) => a - b));
    const calls = nodes.reduce((sum, one) => sum + one.calls.length, 0);
    t.diagnostic(`${calls} calls`);
    assert.ok(calls < 5000, stdout);
  }

  const BOTH = ["trace_filter", "eth_getTransactionCount"];
  test("100 in a million blocks take under 5,000 calls with trace_filter", (t) => assertFound(t, { methods: BOTH }));
  test("so do those that it was sent", (t) => assertFound(t, { methods: ["trace_filter"], account: RECEIVER }));
  test("and those that it sent, from its nonces alone", (t) => assertFound(t, { methods: ["eth_getTransactionCount"], flags: ["--only-sent"] }));
  test("a distant endpoint gets no more, though each bisection takes seconds", (t) =>
    assertFound(t, { methods: ["trace_filter"], account: RECEIVER, latency: 200 }));
  test("an endpoint that cannot search is not made to read every block", (t) => assertFound(t, { methods: [], others: [BOTH] }));

  test("trace_filter's limit on blocks is kept", (t) =>
    assertFound(t, {
      methods: BOTH,
      alter({ method, params: [{ fromBlock, toBlock }] }, result) {
        if (method === "trace_filter" && toBlock - fromBlock >= 10_000) throw new RpcError(-32602, "Block range too large; currently limited to 10000 blocks");
        return result;
      },
    }));

  const nullForReceivers = ({ params }, result) => (params[0].toAddress ? null : result);
  for (const [kind, options] of [
    ["has no", { methods: [] }],
    ["has an empty", { methods: ["trace_filter"], alter: () => [] }],
    ["answers null to a", { methods: ["trace_filter"], alter: nullForReceivers }],
  ]) {
    test(`if the endpoint ${kind} trace_filter, every block is read, and the cost is said first`, async (t) => {
      const chain = tokenChain({ bodies: true });
      const { db, index } = await setUp(t, { chain, manners: tracing(chain, options) });
      const account = chain.at(3).transactions[0].to;
      const { stderr } = await index(1, 120, "--account", account, "--account", senderAt(1), "--tasks", "transactions");
      assert.match(stderr, /so it reads all 120 blocks, in about 120 calls.*--only-sent/);
      const all = Array.from({ length: 120 }, (_, offset) => chain.at(offset + 1).transactions).flat();
      assert.deepEqual(
        (await db.query("select transaction_hash from transactions order by block_number, transaction_index")).map((row) => row.transaction_hash),
        all.filter(({ from, to }) => to === account || from === senderAt(1)).map(({ hash }) => hash),
      );
    });
  }

  test("the nonce shows that trace_filter leaves some out, and it is not used again", async (t) => {
    const chain = tokenChain({ bodies: true });
    const alter = ({ method }, result) => (method === "trace_filter" ? result.filter(({ blockNumber }) => blockNumber % 5 !== 3) : result);
    const { db, index } = await setUp(t, { chain, manners: tracing(chain, { methods: BOTH, alter }) });
    const { stderr } = await index(1, 120, "--account", SENDER, "--tasks", "transactions");
    assert.match(stderr, /trace_filter misses a transaction of block/);
    const sent = Array.from({ length: 120 }, (_, offset) => chain.at(offset + 1).transactions).flat().filter(({ from }) => from === SENDER);
    assert.equal(await db.value("select count(*) from transactions"), sent.length);
  });

  test("a stream of a contract's logs does not stand in for its transactions", async (t) => {
    const chain = tokenChain({ bodies: true });
    const { db, index } = await setUp(t, { chain });
    const { address } = chain.at(3).logs[0];
    await index(1, 50, "--address", address, "--tasks", "transactions");
    await index(1, 50, "--address", address, "--account", SENDER, "--tasks", "transactions");
    const count = Array.from({ length: 50 }, (_, offset) => chain.at(offset + 1).transactions).flat().filter(({ from }) => from === SENDER).length;
    assert.deepEqual(await db.query("select count(*)::int from transactions where from_address = $1", [SENDER]), [{ count }]);
  });

  test("a withdrawal to it is found in the headers, where there is no old state", NEEDS_RECORDINGS, async (t) => {
    const block = readBlock("traces/calltracer/ethereum/22244135.json.gz");
    const chain = recordedChain([block]);
    const { respond } = tracing(chain, { methods: ["trace_filter", ...CALL_TRACER] });
    const manners = { respond: (call, honest) => (call.method === "debug_traceBlockByHash" ? block.traces : respond(call, honest)) };
    const { db, node, index } = await setUp(t, { chain, manners });
    const { address } = block.header.withdrawals[0];
    await index(block.number, block.number, "--account", address, "--tasks", "traces");
    assert.ok(node.count("trace_filter") > 0);
    const [{ count }] = await db.query("select count(*)::int from native_transfers where kind = 'withdrawal'");
    assert.equal(count, block.header.withdrawals.filter((one) => one.address === address).length);
  });
});

test("a sender who did not sign is a lie, even if the receipt agrees", async (t) => {
  const forge = (items) => items.map((one, index) => (index === 0 && Number(one.blockNumber) === 7 ? { ...one, from: WALLET } : one));
  const respond = ({ method, params }, honest) => {
    const result = honest();
    if (method === "eth_getBlockReceipts") return forge(result);
    return method === "eth_getBlockByNumber" && params[1] ? { ...result, transactions: forge(result.transactions) } : result;
  };
  const { db, run } = await setUp(t, { chain: tokenChain({ bodies: "signed" }), manners: { respond } });
  const { stderr } = assertStatus(await run(["--from", 1, "--to", 20, "--tasks", "transactions"]), 3);
  assert.match(stderr, /in block 7, transaction 0 was not signed by its sender/);
  assert.deepEqual(await db.query("select from transactions where from_address = $1", [WALLET]), []);
});
