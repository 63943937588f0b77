import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { toQuantity } from "ethers";
import { REPOSITORY } from "../../support/ethidx.mjs";
import { noSuchMethod } from "../../support/mocks/honest-answers.mjs";
import { seededRandom } from "../../support/random.mjs";
import { compileFiles, setUpAnvil } from "../../support/rigs/anvil-rig.mjs";

const { Actor } = compileFiles("tests/e2e/traces/Actor.sol");
const without = (pattern) => (call, honest) => (pattern.test(call.method) ? noSuchMethod(call.method) : honest());

/** Three Actors, and `play(blocks)`, which mines that many of random transactions. */
async function setUpActors(t, seed) {
  const rig = await setUpAnvil(t);
  const { anvil, accounts } = rig;
  const random = seededRandom("actors", seed);
  const { pick } = random;
  const actors = [];
  while (actors.length < 3) actors.push(await rig.deploy(Actor, false));
  const others = [...actors.map(({ address }) => address), accounts[3]];
  const send = (fields) => anvil.rpc("eth_sendTransaction", { from: pick(accounts.slice(0, 3)), gas: "0x4c4b40", value: toQuantity(10_000 + random.below(10_000)), ...fields });
  async function play(blocks) {
    for (let block = 0; block < blocks; block++) {
      for (let count = random.below(4); count > 0; count--) {
        const way = random.below(8);
        if (way === 0) await send({ to: pick([...others, accounts[0]]) });
        else if (way === 1) await send({ data: Actor.bytecode + actors[0].abi.encodeDeploy([random.below(2) === 0]).slice(2) });
        else await send({ to: pick(actors).address, data: actors[0].abi.encodeFunctionData("act", [random.below(1e9), others, 0]) });
      }
      await anvil.mine();
    }
  }
  return { ...rig, actors, others, play };
}

async function assertBalancesFollow({ anvil, rows }) {
  const changes = await rows(`
    select account, sum(change)::text from (
      select to_address, value from native_transfers union all select from_address, -value from native_transfers
      union all select from_address, -gas_used * effective_gas_price from transactions) as moves (account, change)
    group by 1`);
  assert.ok(changes.length > 10);
  const balance = async (account, block) => BigInt(await anvil.rpc("eth_getBalance", account, toQuantity(block)));
  for (const [account, change] of changes) assert.equal(BigInt(change), (await balance(account, anvil.head)) - (await balance(account, 0)), account);
}

const ALL_TRACES = "select to_jsonb(t) - 'stream_ids' from transaction_traces t order by block_number, transaction_index, trace_index";

describe("on Anvil", { concurrency: 2 }, () => {
  for (const [form, lacked] of [["callTracer", /^trace_/], ["trace_block", /^debug_/]]) {
    test(`with ${form}, through reorgs, each balance changes by its transfers less its fees`, async (t) => {
      const rig = await setUpActors(t, form);
      rig.front.respond = without(lacked);
      rig.begin("--from", 0, "--tasks", "traces,transactions");
      for (let round = 0; round < 5; round++) {
        await rig.play(12);
        await rig.eventually(() => assertBalancesFollow(rig));
        await rig.rollBack(1 + round);
      }
      await rig.play(8);
      await rig.eventually(() => assertBalancesFollow(rig));
      const kinds = (await rig.rows("select distinct type, reverted, error is null from transaction_traces")).map(String);
      for (const kind of ["call,true,true", "call,true,false", "delegatecall,false,true", "create,true,false", "create2,false,true", "selfdestruct,false,true", "selfdestruct,true,true"])
        assert.ok(kinds.includes(kind), kind);
    });
  }

  test("both forms give the same rows", async (t) => {
    const rig = await setUpActors(t, "same");
    await rig.play(40);
    const stored = [];
    for (const lacked of [/^trace_/, /^debug_/]) {
      rig.front.respond = without(lacked);
      await rig.index("--from", 0, "--tasks", "traces");
      stored.push(await rig.rows(ALL_TRACES));
      await rig.db.query("delete from transaction_traces; delete from coverage");
    }
    assert.ok(stored[0].length > 200);
    stored[0].forEach((row, index) => assert.deepEqual(stored[1][index], row));
    assert.equal(stored[1].length, stored[0].length);
  });

  const nodes = {
    "trace_filter and old state": /^$/,
    "trace_filter alone": /^eth_get(Balance|TransactionCount)/,
    "no trace_filter": /^trace_filter/,
  };
  for (const [kind, lacked] of Object.entries(nodes)) {
    test(`with ${kind}, an account's stream has all that involves it and no more`, async (t) => {
      const rig = await setUpActors(t, "account");
      for (let round = 0; round < 4; round++) {
        await rig.play(8);
        await rig.mine(30);
      }
      await rig.play(4);
      const named = [rig.accounts[0], rig.actors[1].address, rig.accounts[3]];
      const queries = [
        "select block_number, log_index from events where contract_address = any ($1) or '0x' || right(topic_1, 40) = any ($1) order by 1, 2",
        "select transaction_hash, status from transactions where array[from_address, to_address, contract_address] && $1 order by 1",
        "select transaction_hash, trace_address, reverted from transaction_traces where array[from_address, to_address] && $1 order by 1, 2",
      ];
      const involving = () => Promise.all(queries.map((query) => rig.rows(query, [named])));
      const counts = () => rig.rows("select count(*)::int from events union all select count(*)::int from transactions union all select count(*)::int from transaction_traces");

      rig.front.respond = without(lacked);
      const { stderr } = await rig.index("--from", 0, "--tasks", "events,transactions,traces", named.flatMap((account) => ["--account", account]));
      assert.equal(/so it reads all \d+ blocks, in about \d+ calls/.test(stderr), kind === "no trace_filter");
      const own = await involving();
      assert.deepEqual((await counts()).flat(), own.map((rows) => rows.length));
      assert.ok(own.every((rows) => rows.length > 10));
      await rig.index("--from", 0, "--tasks", "events,transactions,traces");
      assert.deepEqual(await involving(), own);
    });
  }

  for (const [fault, value, isSpoilt] of [["leaves out a payment", "0x7", (search) => search.toAddress], ["finds nothing", "0x0", () => true]]) {
    test(`on a quiet chain, a trace_filter that ${fault} costs no row`, async (t) => {
      const rig = await setUpAnvil(t);
      const [payer, wallet] = rig.accounts;
      for (const quiet of [6, 30]) {
        await rig.mine(quiet);
        await rig.anvil.rpc("eth_sendTransaction", { from: payer, to: wallet, value });
      }
      await rig.mine(100);
      rig.front.respond = (call, honest) => (call.method === "trace_filter" && isSpoilt(call.params[0]) ? [] : honest());
      await rig.index("--from", 0, "--tasks", "transactions,traces", "--account", wallet);
      for (const table of ["transactions", "transaction_traces"]) assert.deepEqual(await rig.rows(`select block_number from ${table} order by 1`), [[7], [37]]);
    });
  }

  test("the recipe gives a wallet's whole history", async (t) => {
    const rig = await setUpActors(t, "recipe");
    await rig.play(20);
    const recipe = readFileSync(join(REPOSITORY, "docs/guides/recipes.md"), "utf8").split("## A wallet's whole history")[1];
    const [, command] = /```sh\nethidx (.*)\n/.exec(recipe);
    const [, query] = /```sql\n([^]*?)```/.exec(recipe);
    const wallet = rig.accounts[0];
    const forWallet = (text) => text.replaceAll(/d8da6bf26964af9d7eed9e03e53415d37aa96045/g, wallet.slice(2));
    await rig.attempt(forWallet(command).split(" "));
    const history = await rig.db.query(forWallet(query));
    const count = (kind) => history.filter(({ what }) => what === kind).length;
    assert.equal(count("transaction"), Number(await rig.anvil.rpc("eth_getTransactionCount", wallet, "latest")) + (await rig.rows("select count(*)::int from transactions where from_address <> $1", [wallet]))[0][0]);
    const topics = [null, "0x" + wallet.slice(2).padStart(64, "0")];
    assert.equal(count("event"), (await rig.anvil.rpc("eth_getLogs", { fromBlock: "0x0", topics })).length);
    assert.ok(count("event") > 0 && count("ether") > 0);
  });
});
