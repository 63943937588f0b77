// Edits of the config file and its ABIs under a running follower.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { FAST, fastChain, FOLLOWERS_AT_ONCE, setUpFollower, toml } from "../../support/rigs/follow-rig.mjs";
import { inAllLogs, inEveryReceipt } from "../../support/mocks/lies.mjs";
import { TOKENS, topicOf, TRANSFER, word } from "../../support/mocks/logs.mjs";
import { assertDecoded, assertUndecoded, farmChain, PLANTED } from "../../support/unlisted-events.mjs";

const [FIRST, SECOND, THIRD] = TOKENS;
const watching = (...address) => ({ from: 1, address });
const lineOf = (text, part) => text.split("\n").findIndex((line) => line.includes(part)) + 1;

/** Starts with the stream `main` on the first token, and forgets the requests of its backfill. */
async function following(t, { main = watching(FIRST), chain, files = {} } = {}) {
  const rig = await setUpFollower(t, { chain });
  for (const [name, text] of Object.entries(files)) rig.folder.write(name, text);
  const chains = { [FAST.name]: { rpc: [rig.node.url] } };
  const run = rig.startConfig({ chains, streams: { main } });
  await rig.caughtUp({ from: main.from, filter: { address: FIRST } });
  await rig.sampled();
  rig.node.calls.length = 0;
  return {
    ...{ ...rig, run, chains },
    edit: (streams) => rig.writeConfig({ chains, streams }),
    /** The searches since the start's backfill that asked for this address in blocks from `from` to `to`. */
    searchesFor: (address, from, to) =>
      rig.node
        .fetches()
        .filter(({ blocks }) => blocks[0] <= to && blocks[1] >= from)
        .filter(({ params }) => [params[0].address].flat().includes(address)),
  };
}

describe("an edit of the config file", FOLLOWERS_AT_ONCE, () => {
  const ADDITIONS = {
    "a stream": { main: watching(FIRST), added: watching(SECOND) },
    "an address": { main: watching(FIRST, SECOND) },
  };
  for (const [what, streams] of Object.entries(ADDITIONS)) {
    test(`${what} that is added is backfilled and followed, and nothing covered is asked for`, async (t) => {
      const { edit, caughtUp, keepsPace, searchesFor, chain, run, stop } = await following(t);
      const filter = { address: [FIRST, SECOND] };
      edit(streams);
      await caughtUp({ filter });
      await keepsPace(2, { filter });
      assert.notDeepEqual(searchesFor(SECOND, 1, 60), []);
      assert.deepEqual(searchesFor(FIRST, 1, 60), []);
      chain.reorg(50);
      await caughtUp({ filter });
      await stop(run);
    });
  }

  test("is taken beside a shipped mapping, whose name is no file", async (t) => {
    const main = { ...watching(FIRST), projection: "marketplace", mapping: "seaport" };
    const { edit, caughtUp } = await following(t, { main });
    edit({ main, added: watching(SECOND) });
    await caughtUp({ filter: { address: [FIRST, SECOND] } });
  });

  test("a stream that another already covers fetches nothing", async (t) => {
    const { db, node, edit, eventually, caughtUp } = await following(t);
    edit({ main: watching(FIRST), narrow: { ...watching(FIRST), event: [topicOf(TRANSFER)] } });
    const wantsAll = "select wanted @> int8range(1, 61) from streams where name = 'narrow'";
    await eventually(async () => assert.ok(await db.value(wantsAll)));
    await caughtUp({ filter: { address: FIRST } });
    assert.deepEqual(node.fetches(), []);
  });

  test("an earlier start fetches only the earlier blocks", async (t) => {
    const { edit, caughtUp, searchesFor } = await following(t, { main: { ...watching(FIRST), from: 30 } });
    edit({ main: watching(FIRST) });
    await caughtUp({ filter: { address: FIRST } });
    assert.deepEqual(searchesFor(FIRST, 30, 60), []);
  });

  test("a stream that is removed keeps its rows and gets no more", async (t) => {
    const { chain, edit, caughtUp } = await following(t);
    edit({ other: watching(SECOND) });
    await caughtUp({ filter: { address: [FIRST, SECOND] } });
    chain.mine(10);
    const isWanted = (log) => log.address === SECOND || (log.address === FIRST && log.blockNumber <= 60);
    await caughtUp({ logs: chain.expectedLogs(1, 70).filter(isWanted) });
  });

  const withProved = (address, ...nodes) => ({
    chains: { [FAST.name]: { rpc: nodes.map(({ url }) => url) } },
    streams: { main: watching(address), proved: { ...watching(THIRD), verify: "receipts" } },
  });

  test("a filter is changed after a liar's blocks of that stream were fetched again", async (t) => {
    const { chain, node, addNode, startConfig, writeConfig, logged, caughtUp } = await setUpFollower(t);
    const run = startConfig(withProved(FIRST, node));
    await caughtUp({ filter: { address: [FIRST, THIRD] } });

    node.manners = inAllLogs((logs) => logs.map((log) => ({ ...log, data: word(1) })));
    chain.mine(5);
    await logged(run, /is quarantined/);
    // An honest node that came sooner would prove the sample, and the liar's blocks would be kept.
    await logged(run, /again that came from an endpoint that lied/);
    const honest = await addNode();
    writeConfig(withProved(FIRST, node, honest));
    await caughtUp({ filter: { address: [FIRST, THIRD] } });

    writeConfig(withProved(SECOND, node, honest));
    await caughtUp({ filter: { address: [FIRST, SECOND, THIRD] } });
  });

  test("a filter is changed while a liar's blocks of that stream are still to be fetched again", async (t) => {
    const rig = await setUpFollower(t);
    const { chain, node, logged, eventually } = rig;
    const run = rig.startConfig(withProved(FIRST, node));
    await rig.caughtUp({ filter: { address: [FIRST, THIRD] } });
    node.manners = inEveryReceipt((receipt) => ({ ...receipt, logs: [] }));
    chain.mine(5);
    await logged(run, /again that came from an endpoint that lied/);

    rig.writeConfig(withProved(SECOND, node));
    await eventually(async () => assert.ok(await rig.db.value("select bool_or(retired) from streams")));
    rig.writeConfig(withProved(SECOND, node, await rig.addNode()));
    const ofMain = "stream_id = (select id from streams where name = 'main')";
    await eventually(async () => assert.deepEqual(await rig.covered(ofMain), [[1, 65]]));
    await logged(run, /the pool now has 2 endpoints[^]*following the head at block 65/);
  });

  test("a stream on a chain that is added is followed too", async (t) => {
    const { chains, addNode, writeConfig, caughtUp, keepsPace } = await following(t);
    const bsc = fastChain({ chainId: 56 });
    writeConfig({
      chains: { ...chains, bsc: { rpc: [(await addNode({}, bsc)).url] } },
      streams: { main: { chain: FAST.name, ...watching(FIRST) }, added: { chain: "bsc", from: 1 } },
    });
    await caughtUp({ on: bsc });
    await keepsPace(1, { on: bsc });
    await keepsPace(1, { filter: { address: FIRST } });
  });

  test("a broken edit is logged with file, line and key, and changes nothing until mended", async (t) => {
    const { db, chains, run, writeConfig, edit, logged, keepsPace, caughtUp } = await following(t);
    const sound = { main: watching(FIRST), added: watching(SECOND) };
    const withStream = (keys) => toml({ chains, streams: { ...sound, broken: keys } });
    const EDITS = [
      [withStream({ from: 1, adress: [THIRD] }), "adress", "adress.*'address'"],
      [withStream({ from: 1, address: ["0x1234"] }), '"0x1234"', "address"],
      [withStream({ from: "yesterday" }), "yesterday", "from"],
      [withStream({ from: 1, abi: ["absent.json"] }), "absent.json", "abi"],
      [withStream({ from: 1 }) + "to = = 5\n", "= =", "TOML"],
    ];
    for (const [text, culprit, complaint] of EDITS) {
      writeConfig(text);
      await logged(run, new RegExp(`ethidx\\.toml:${lineOf(text, culprit)}:.*${complaint}`));
      await keepsPace(1, { filter: { address: FIRST } });
      assert.deepEqual(await db.column("select name from streams"), ["main"]);
    }
    edit(sound);
    await caughtUp({ filter: { address: [FIRST, SECOND] } });
  });

  test("an edit whose ABI is refused leaves the stream as it was", async (t) => {
    const { db, folder, node, startConfig, writeConfig, logged, eventually } = await setUpFollower(t);
    const config = (address, abi) => ({
      chains: { [FAST.name]: { rpc: [node.url] } },
      streams: { main: { from: 1, address: [address], abi: [abi] } },
    });
    const run = startConfig(config(FIRST, folder.write("abi.txt", PLANTED)));
    await eventually(async () => assert.equal(await db.value("select count(*) from abis"), 1));
    writeConfig(config(SECOND, folder.write("abi.sol", "event Other(uint256 value);")));
    await logged(run, /keeping the streams as they are.*another ABI named 'abi'/);
    assert.deepEqual(await db.column("select name from streams"), ["main"]);
  });

  test("an ABI that is added or corrected decodes the stored rows again, with no fetch", async (t) => {
    const chain = farmChain({ chainId: FAST.id, head: 60, finality: 20, blockSeconds: 1 });
    const misnamed = PLANTED.replace("seeds", "sacks");
    const rig = await following(t, { chain, files: { "farm.txt": misnamed } });
    const { db, folder, eventually } = rig;
    const total = (column) =>
      db.value(`select sum(${column})::int from ${rig.schema}_decoded.farm_turnip_planted`);
    await assertUndecoded(rig, PLANTED);

    rig.edit({ main: { ...watching(FIRST), abi: ["farm.txt"] } });
    await eventually(() => assertDecoded(rig, PLANTED, /^abi$/));
    await eventually(async () => assert.equal(await total("sacks"), 61830));

    folder.write("farm.txt", "TurnipPlanted(address indexed farmer, uint257 seeds");
    await rig.logged(rig.run, /farm\.txt/);
    assert.equal(await total("sacks"), 61830);

    folder.write("farm.txt", PLANTED);
    await eventually(async () => assert.equal(await total("seeds"), 61830));
    assert.deepEqual(rig.node.fetches(), []);
    assert.notDeepEqual(await rig.changes("redecode"), []);

    await rig.keepsPace(1, { filter: { address: FIRST } });
    assert.equal(await total("seeds"), 61830 + 1061);
  });
});

test("a wrong key of a chain is refused at the start, with its line and the nearest key", async (t) => {
  const { node, startConfig } = await setUpFollower(t);
  const KEYS = [
    [{ stall_afer: 5 }, /ethidx\.toml:3:.*stall_afer.*'stall_after'/],
    [{ head: "finalised" }, /ethidx\.toml:3: head.*finalized/],
  ];
  for (const [keys, complaint] of KEYS) {
    const config = { chains: { [FAST.name]: { rpc: [node.url], ...keys } }, streams: { all: { from: 1 } } };
    assert.match(assertStatus(await startConfig(config).finished, 2).stderr, complaint);
  }
});
