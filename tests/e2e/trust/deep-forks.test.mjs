// Forks below finality and resets between runs, and endpoints that only look like one.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { dirname } from "node:path";
import { describe, test } from "node:test";
import { assertStatus, BINARY, runEthidx } from "../../support/ethidx.mjs";
import { FOLLOWERS_AT_ONCE, FROM_CONFIG, fastChain, OUT_OF_ORDER, setUpFollower, toml } from "../../support/rigs/follow-rig.mjs";
import { FILTERED, knownChain, rpcFlags, setUpPool } from "../../support/rigs/lies-rig.mjs";
import { TOKENS } from "../../support/mocks/logs.mjs";
import { transfers } from "../../support/rigs/pool-rig.mjs";
import { rangesIn } from "../../support/stored-state.mjs";

const busyLogs = (number, fork) => transfers(3, number + 1000 * fork);
const busyChain = (options) => knownChain({ logs: busyLogs, ...options });
const slowly = { deliver: (_, send) => new Promise((done) => setTimeout(done, 50)).then(() => send()) };
const dropCommandIn = ({ stderr }) => /`(ethidx drop [^`]+)`/.exec(stderr)?.[1] ?? assert.fail(stderr);

/** As a user would paste it. It asks no endpoint. */
function paste(command) {
  const result = spawnSync("bash", ["-c", command], { env: { PATH: `${dirname(BINARY)}:${process.env.PATH}` }, encoding: "utf8" });
  assert.equal(result.status, 0, `${command}\n${result.stderr}`);
}

const CHANGES = {
  "a fork below finality": { change: (chain) => chain.reorg(100, 210), from: 100 },
  "a reset to a longer chain": { change: (chain) => chain.reorg(0, 260), from: 0 },
  "a reset to a chain that ends below the stored blocks": { change: (chain) => chain.reorg(0, 30), from: 0 },
  "a reset of a chain with instant finality": { options: { finality: 0 }, change: (chain) => chain.reorg(0, 210), from: 0 },
};

describe("between bounded runs", { concurrency: 4 }, () => {
  for (const [what, { options, change, from }] of Object.entries(CHANGES)) {
    async function forked(t) {
      const rig = await setUpPool(t, { chain: busyChain(options) });
      await rig.index(50, 200);
      change(rig.chain);
      return rig;
    }

    test(`${what} ends a run with 3, and the printed command mends it`, async (t) => {
      const rig = await forked(t);
      const command = dropCommandIn(assertStatus(await rig.attempt(1, "latest"), 3));
      assert.match(command, new RegExp(`--from ${from} `));
      assert.deepEqual(await rangesIn(rig.db, "coverage"), [[50, 200]]);
      assert.ok((await rig.succeed(["status"])).stdout.includes(command));
      paste(command);
      assert.doesNotMatch((await rig.succeed(["status"])).stdout, /forked/);
      await rig.index(1, "latest");
      await rig.assertStored(1, rig.chain.head);
    });

    test(`with --dev, ${what} is mended by the run`, async (t) => {
      const rig = await forked(t);
      await rig.index(1, "latest", "--dev");
      await rig.assertStored(1, rig.chain.head);
      assert.deepEqual(await rig.db.query("table gaps"), []);
    });
  }

  test("a deep fork is found under a filter that had no rows", async (t) => {
    const chain = knownChain({ logs: (number, fork) => transfers(1, fork && number === 90 ? 0 : 1) });
    const rig = await setUpPool(t, { chain });
    await rig.index(1, 100, ...FILTERED.flags);
    chain.reorg(80);
    paste(dropCommandIn(assertStatus(await rig.attempt(1, 100, ...FILTERED.flags), 3)));
    await rig.index(1, 100, ...FILTERED.flags);
    await rig.assertStored(1, 100, FILTERED.filter);
  });

  test("the printed command finds a private cluster, and a schema that only the config names", async (t) => {
    const { chain, node, folder } = await setUpPool(t, { chain: busyChain() });
    const config = folder.write("my config.toml", `schema = "other"\n` + toml({ chains: { ethereum: { rpc: [node.url] } }, streams: { all: { from: 1, to: 50 } } }));
    const run = () => runEthidx(["--config", config, "--data-dir", `${folder.path}/my data`], FROM_CONFIG);
    assertStatus(await run(), 0);
    chain.reorg(20);
    paste(dropCommandIn(assertStatus(await run(), 3)));
    assert.match(assertStatus(await run(), 0).stdout, /from 31 blocks/);
  });

  test("a password is left out of the printed command", async (t) => {
    const rig = await setUpPool(t, { chain: busyChain() });
    await rig.index(1, 50);
    rig.chain.reorg(20);
    const { stderr } = assertStatus(await rig.attempt(1, 50, "--db", `${rig.db.url}?password=hunter2`), 3);
    assert.match(stderr, /--yes[^`]*` with the same --db/);
    assert.doesNotMatch(stderr, /hunter2/);
  });

  test("verify does not pass a database with another fork's rows, and --repair of all of them mends it", async (t) => {
    const rig = await setUpPool(t, { chain: busyChain() });
    await rig.index(1, 100);
    rig.chain.reorg(60);
    dropCommandIn(assertStatus(await rig.run(["verify", "--from", 1, "--to", 50]), 3));
    dropCommandIn(assertStatus(await rig.run(["verify", "--repair", "--from", 80, "--to", 100]), 3));
    await rig.succeed(["verify", "--repair", "--from", 1, "--to", 100]);
    await rig.index(1, 110);
    await rig.assertStored(1, 110);
  });

  for (const [when, grown] of Object.entries({ "is final by now": 140, "is still recent": 5 })) {
    test(`the quickest of three, stuck on an orphan that ${when}, decides nothing`, async (t) => {
      const rig = await setUpPool(t, { chain: busyChain(), manners: slowly });
      const flags = rpcFlags(await rig.addNode({}, busyChain()), rig.node, await rig.addNode(slowly));
      await rig.index(150, 200, ...flags);
      rig.chain.reorg(200, 200 + grown);
      await rig.index(150, "latest", ...flags);
      await rig.assertStored(150, rig.chain.head);
    });
  }

  test("the quickest of three, on a fork below finality, neither stops a run nor removes a block", async (t) => {
    const rig = await setUpPool(t, { chain: busyChain(), manners: slowly });
    await rig.index(100, 190);
    const other = busyChain();
    other.reorg(110, 230);
    await rig.index(100, "latest", ...rpcFlags(await rig.addNode({}, other), rig.node, await rig.addNode(slowly)));
    await rig.assertStored(100, 200);
    assert.deepEqual(await rig.db.query("table changes"), []);
  });

  test("the quickest of three does not make its head final", async (t) => {
    const rig = await setUpPool(t, { chain: busyChain(), manners: slowly });
    await rig.index(180, 200, ...rpcFlags(await rig.addNode({}, busyChain({ finality: 0 })), rig.node, await rig.addNode(slowly)));
    rig.chain.reorg(198, 202);
    await rig.index(180, 202);
    await rig.assertStored(180, 202);
  });
});

describe("under a follower", FOLLOWERS_AT_ONCE, () => {
  for (const [kind, head] of Object.entries({ longer: 90, "much shorter": 10 })) {
    test(`with --dev, it starts again by itself when the chain is reset to a ${kind} one`, async (t) => {
      const rig = await setUpFollower(t, { chain: fastChain({ logs: busyLogs }) });
      rig.follow("--dev", "--address", TOKENS[0]);
      await rig.caughtUp(FILTERED);
      rig.chain.reorg(0, head);
      await rig.caughtUp(FILTERED);
      await rig.keepsPace(1, FILTERED);
    });
  }

  test("it starts again when a run beside it was the first to meet a reset to a shorter chain", async (t) => {
    const rig = await setUpFollower(t, { chain: fastChain({ logs: busyLogs }) });
    rig.follow("--dev", "--address", TOKENS[0]);
    await rig.caughtUp(FILTERED);
    await rig.sampled();
    rig.node.manners = OUT_OF_ORDER;
    rig.chain.reorg(0, 30);
    const other = await rig.addNode();
    assertStatus(await rig.run(["--dev", "--from", 1, "--to", 30, "--address", TOKENS[0], "--rpc", other.url]), 0);
    rig.node.manners = {};
    await rig.eventually(async () => assert.equal(await rig.db.value("select target_block from chains"), 30));
    await rig.keepsPace(2, FILTERED);
  });

  test("one of three that is on a longer fork below finality does not stop it", async (t) => {
    const rig = await setUpFollower(t, { chain: fastChain({ logs: busyLogs }), manners: slowly });
    const other = fastChain({ logs: busyLogs });
    other.reorg(10, 70);
    rig.follow(...rpcFlags(await rig.addNode({}, other), rig.node, await rig.addNode(slowly)));
    await rig.caughtUp();
    await rig.keepsPace(2);
    assert.deepEqual(await rig.changes(), []);
  });

  test("finality goes on when the only endpoint that gave the tag is gone", async (t) => {
    const options = { chainId: 1, logs: new Map([[1, transfers(1)]]), blockSeconds: 12 };
    const rig = await setUpFollower(t, { chain: fastChain(options) });
    const untagged = fastChain({ ...options, tags: { finalized: null, safe: null } });
    rig.follow(...rpcFlags(rig.node, await rig.addNode({}, untagged)));
    await rig.caughtUp();
    rig.node.manners = OUT_OF_ORDER;
    untagged.mine(200);
    await rig.eventually(async () => assert.ok((await rig.db.value("select finalized_block from chains")) > 60));
  });
});
