// What becomes of stored rows once an endpoint has been seen to lie, or two answers differ.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { FROM_CONFIG, toml } from "../../support/rigs/follow-rig.mjs";
import { knownChain, rpcFlags, setUpPool } from "../../support/rigs/lies-rig.mjs";
import { blockOf, inSearches, withoutReceipts } from "../../support/mocks/lies.mjs";
import { isRangeSearch } from "../../support/mocks/limited-node.mjs";
import { TOKENS, TRANSFER, word } from "../../support/mocks/logs.mjs";
import { transfers } from "../../support/rigs/pool-rig.mjs";
import { writeProjection } from "../../support/projections.mjs";
import { rangesIn } from "../../support/stored-state.mjs";

const [A, B] = TOKENS;
const busyChain = (head = 300) => knownChain({ head, logs: (number) => transfers(6, number) });
const ofContracts = (change) => inSearches((logs, { address, topics }) => (address || topics?.length ? change(logs) : logs));
const falseData = (logs) => logs.map((log) => ({ ...log, data: word(1) }));
/** Two logs in one place, which no reply gets away with. */
const blatant = () => ofContracts((logs) => [...logs, ...falseData(logs.slice(0, 1))]);
const streamsIn = (db, where) => db.column(`select distinct addresses[1] from changes join streams s on s.id = stream_id where task = 'events' and ${where}`);

describe("doubt", { concurrency: 4 }, () => {
  test("a liar's rows are replaced though the filter is edited and the process restarts", async (t) => {
    const rig = await setUpPool(t, { chain: busyChain(), manners: withoutReceipts(ofContracts(falseData)) });
    const run = (address, to, { url }) => {
      const config = toml({ chains: { ethereum: { rpc: [url] } }, streams: { token: { from: 1, to, address: [address] } } });
      return rig.run(["--config", rig.folder.write("ethidx.toml", config), "--give-up-after", 2, "--rpc", url], FROM_CONFIG);
    };
    assertStatus(await run(A, 50, rig.node), 0);
    rig.node.manners = withoutReceipts(blatant());
    assertStatus(await run(A, 60, rig.node), 3);

    rig.node.manners = withoutReceipts();
    assertStatus(await run(B, 50, rig.node), 3);
    assert.deepEqual(await rangesIn(rig.db, "gaps where stream like 'token@%'"), [[1, 50]]);
    assert.match((await rig.succeed(["status"])).stdout, /Stream token@\d+: 0 of 50 blocks stored/);

    assertStatus(await run(B, 50, await rig.addNode()), 0);
    await rig.assertStored(1, 50, { address: [A, B] });
    assert.deepEqual(await streamsIn(rig.db, "kind = 'repair'"), [A]);
    for (const table of ["gaps", "suspect_ranges", "dead_tasks"]) assert.deepEqual(await rig.db.query(`table ${table}`), []);
  });

  test("a second stream's answer that lacks stored rows deletes none, and receipts settle it", async (t) => {
    const rig = await setUpPool(t, { chain: busyChain() });
    await rig.index(1, 100, "--address", A);
    const omitting = await rig.addNode(withoutReceipts(ofContracts((logs) => logs.filter((log) => !(log.address === A && blockOf(log) === 41)))));
    assertStatus(await rig.attempt(1, 100, "--event", TRANSFER, ...rpcFlags(omitting)), 3);
    assert.equal(await rig.db.value("select count(*) from events where contract_address = $1", [A]), 200);
    assert.deepEqual(await rig.db.column("select from_block from gaps where to_block = 41"), [41, 41]);

    await rig.index(1, 100, "--address", A);
    await rig.assertStored(1, 100);
    assert.deepEqual(await streamsIn(rig.db, "kind = 'settled'"), [A]);
    assert.deepEqual(await rig.db.query("table gaps"), []);
  });

  test("rows that arrive in blocks once covered are in changes, though those had none", async (t) => {
    const chain = knownChain({ logs: (number) => (number === 33 ? transfers(2, 2) : transfers(1, number > 50 ? 0 : 1)) });
    // It hides the log from every search, or it would be caught whenever a slice begins or ends with that block.
    const rig = await setUpPool(t, { chain, manners: withoutReceipts(inSearches((logs) => logs.filter(({ address }) => address !== A))) });
    await rig.index(1, 50, "--address", A);
    rig.node.manners = withoutReceipts(blatant());
    assertStatus(await rig.attempt(1, 60, "--address", A), 3);
    await rig.index(1, 60, "--address", A, ...rpcFlags(await rig.addNode()));
    await rig.assertStored(1, 60, { address: A });
    assert.deepEqual(await rangesIn(rig.db, "changes where kind = 'repair'"), [[33, 33]]);
  });

  test("one bad reply costs a sample of the endpoint's history, and it goes on only by receipts", async (t) => {
    const rig = await setUpPool(t, { chain: busyChain(500) });
    await rig.index(1, 400, "--address", A);
    rig.node.manners = blatant();
    rig.node.calls.length = 0;
    const { stderr } = assertStatus(await rig.attempt(1, 420, "--address", A), 3);
    assert.match(stderr, /a sample of 64 blocks is right/);
    assert.deepEqual(await rangesIn(rig.db, "gaps"), [[401, 420]]);

    await rig.index(1, 420, "--address", A);
    await rig.assertStored(1, 420, { address: A });
    assert.deepEqual(await rangesIn(rig.db, "coverage where verification = 'receipts'"), [[401, 420]]);
    assert.deepEqual(rig.node.calls.filter((call) => isRangeSearch(call) && call.blocks[0] <= 400), []);
    assert.deepEqual(await rig.db.query("table changes"), []);
  });

  for (const [how, repair] of Object.entries({
    "verify --repair": ["verify", "--repair"],
    "a fetch of every log": [],
  })) {
    test(`${how} restarts only the projections whose streams' rows it changes`, async (t) => {
      const rig = await setUpPool(t, { chain: busyChain() });
      const project = (name, address) => {
        const folder = writeProjection(rig.folder, name, {
          "tables.sql": `create table ${name} (block bigint, place bigint, at timestamptz, primary key (block, place))`,
          "Transfer.sql": `-- event: ${TRANSFER}\ninsert into ${name} select event.block_number, event.log_index, clock_timestamp()`,
        });
        return rig.index(1, 30, "--address", address, "--projection", folder);
      };
      const projectBoth = () => project("of_a", A).then(() => project("of_b", B));
      const appliedAt = () => Promise.all(["of_a", "of_b"].map((name) => rig.db.value(`select min(at)::text from ${name}`)));
      await projectBoth();
      const before = await appliedAt();
      await rig.db.query("delete from events where block_number = 20 and contract_address = $1", [B]);
      await rig.succeed([...repair, "--from", 20, "--to", 20]);
      await projectBoth();
      const after = await appliedAt();
      assert.equal(after[0], before[0]);
      assert.notEqual(after[1], before[1]);
      assert.deepEqual(await streamsIn(rig.db, "addresses is not null"), [B]);
    });
  }
});
