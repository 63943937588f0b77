import assert from "node:assert/strict";
import { test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { FILTERED, knownChain, levelsIn, rpcFlags, setUpPool, UNFILTERED } from "../../support/rigs/lies-rig.mjs";
import { FORGERIES, inReceiptsOf, withoutReceipts } from "../../support/mocks/lies.mjs";
import { eventLog, HOLDERS, TOKENS, TRANSFER, word } from "../../support/mocks/logs.mjs";
import { rangesIn } from "../../support/stored-state.mjs";

const transfer = (token, value) => eventLog(token, TRANSFER, [HOLDERS[0], HOLDERS[1], value]);
const unknownEvent = { address: TOKENS[0], topics: [word(0xbeef)], data: word(7) };
const logs = (number) => [transfer(TOKENS[0], number), unknownEvent, transfer(TOKENS[1], number)];

async function setUpStored(t, flags = []) {
  const rig = await setUpPool(t, { chain: knownChain({ logs }) });
  await rig.index(1, 60, ...flags);
  return {
    ...rig,
    verify: (...more) => rig.run(["verify", "--from", 1, "--to", 60, "--give-up-after", 2, ...more]),
    rows: () => rig.db.column("select e::text from events e order by block_number, log_index"),
  };
}

const first = (block) => `block_number = ${block} and log_index = 0`;
const alter = (assignment) => (block) => `update events set ${assignment} where ${first(block)}`;
const copy = (assignment) => (block) => `
  create temporary table copied as select * from events where ${first(block)};
  update copied set ${assignment}; insert into events select * from copied`;

const DAMAGE = {
  missing: [(block) => `delete from events where ${first(block)}`],
  extra: [copy("log_index = 9"), copy(`transaction_index = 5, contract_address = '${TOKENS[2]}'`)],
  altered: [
    "data = '\\x00'",
    `contract_address = '${TOKENS[2]}'`,
    `event_signature = '${word(1)}'`,
    "topic_1 = null",
    `topic_3 = '${word(1)}'`,
    `block_hash = '${word(1)}'`,
    `transaction_hash = '${word(1)}'`,
    "block_timestamp = 'epoch'",
    "event_name = 'Approval'",
    "decoding = 'guessed'",
    "param_3 = '999'",
    "param_20 = 'x'",
    "extra_params = '[]'",
  ].map(alter),
};

for (const [kind, { flags }] of Object.entries({ unfiltered: UNFILTERED, filtered: FILTERED })) {
  test(`${kind}: verify names missing, extra and altered rows, and --repair mends them`, async (t) => {
    const { db, verify, rows } = await setUpStored(t, flags);
    const sound = await rows();
    assertStatus(await verify(), 0);
    const statements = Object.values(DAMAGE).flat();
    for (const [index, statement] of statements.entries()) await db.query(statement(20 + index));
    const [damaged, coverage] = [await rows(), await db.query("table coverage")];
    const last = 20 + statements.length - 1;
    const { missing, extra, altered } = DAMAGE;
    const counts = `${missing.length} missing, ${extra.length} extra and ${altered.length} altered`;

    const found = assertStatus(await verify(), 3);
    assert.match(found.stdout, new RegExp(`${counts} rows, in blocks 20-${last}\\.`));
    assert.deepEqual(await rows(), damaged);
    assert.deepEqual(await db.query("table coverage"), coverage);
    assert.deepEqual(await db.query("table changes"), []);

    assert.match(assertStatus(await verify("--repair"), 0).stdout, new RegExp(`Repaired ${counts}`));
    assert.deepEqual(await rows(), sound);
    assert.deepEqual(await rangesIn(db, "changes where kind = 'repair'"), [[20, last]]);
    assert.match(assertStatus(await verify(), 0).stdout, /No row is missing, extra or altered/);
  });
}

const FALSE_DECODINGS = {
  "parameters given to a log that nothing decodes":
    "event_name = 'Turnip', param_1 = '5' where log_index = 1",
  "a parameter changed and its declaration cleared":
    "param_3 = '9', declaration_id = null where log_index = 0",
  "a declaration that does not exist": "declaration_id = 2000000000 where log_index = 0",
};

for (const [name, change] of Object.entries(FALSE_DECODINGS)) {
  test(`verify finds and mends ${name}`, async (t) => {
    const { db, verify, rows } = await setUpStored(t);
    const sound = await rows();
    await db.query(`update events set ${change} and block_number = 30`);
    assert.match(assertStatus(await verify(), 3).stdout, /1 altered rows?, in blocks 30\./);
    assertStatus(await verify("--repair"), 0);
    assert.deepEqual(await rows(), sound);
  });
}

test("--repair restores a row of a stream stored at checked, and raises its level", async (t) => {
  const { db, verify, assertStored } = await setUpStored(t, FILTERED.flags);
  await db.query("delete from events where block_number = 30 and log_index = 1");
  assert.match(assertStatus(await verify(), 3).stdout, /1 missing, 0 extra and 0 altered rows, in blocks 30/);
  assertStatus(await verify("--repair"), 0);
  await assertStored(1, 60, FILTERED.filter);
  assert.deepEqual(await levelsIn(db), ["receipts"]);
});

test("--repair takes nothing from a liar", async (t) => {
  const { db, node, addNode, verify, rows } = await setUpStored(t);
  const sound = await rows();
  const liar = await addNode(inReceiptsOf(30, FORGERIES.altered));
  assert.match(assertStatus(await verify("--repair", ...rpcFlags(liar)), 3).stderr, /could not be compared/);
  assert.deepEqual(await rows(), sound);

  await db.query("delete from events where block_number = 30");
  assertStatus(await verify("--repair", ...rpcFlags(liar, node)), 0);
  assert.deepEqual(await rows(), sound);
});

test("verify does not pass blocks that it could not compare or that are not stored", async (t) => {
  const { node, run, verify } = await setUpStored(t);
  const beyond = assertStatus(await run(["verify", "--from", 50, "--to", 70]), 3);
  assert.match(beyond.stderr, /blocks 61-70 are not stored/);
  node.manners = withoutReceipts();
  assert.match(assertStatus(await verify(), 3).stderr, /blocks 1-60 could not be compared/);
});

test("verify does not call blocks sound that are not stored", async (t) => {
  const { verify, db } = await setUpStored(t);
  await db.query("delete from events; delete from coverage");
  const { stdout, stderr } = assertStatus(await verify(), 3);
  assert.match(stderr, /blocks 1-60 are not stored/);
  assert.doesNotMatch(stdout, /No row is missing/);
});
