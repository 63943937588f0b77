import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { assertStatus } from "../../support/ethidx.mjs";
import { heldUntil, isRangeSearch } from "../../support/mocks/limited-node.mjs";
import { BY_ADDRESS, rpcFlags, setUpPool, SIDE_BY_SIDE } from "../../support/rigs/pool-rig.mjs";
import { gate, waitUntil } from "../../support/wait.mjs";

// Given for --rpc when only a config file names the pool: the harness then adds none, and ethidx ignores it.
const FROM_CONFIG = { env: { ETH_RPC_URL: "http://127.0.0.1:1" } };

const FORMATS = {
  "rpcs.json": (urls) => JSON.stringify(urls.map((url) => ({ name: "node", url, active: true }))),
  "rpcs.txt": (urls) => urls.join("\n"),
  "ethidx.toml": (urls) => `[chains.local]\nid = 31337\nrpc = ${JSON.stringify(urls)}\n`,
};

/** Starts a run over blocks 1 to 200, which its only node keeps in progress until `release`. */
async function startHeld(t, format) {
  const rig = await setUpPool(t);
  const { open, opened } = gate();
  const awaited = new Set();
  async function deliver({ calls, response }, honest) {
    if (calls.some(isRangeSearch)) {
      if (!response.destroyed) awaited.add(response.on("close", () => awaited.delete(response)));
      await opened;
    }
    honest();
  }
  const held = await rig.addNode({ deliver });
  const list = (...nodes) => rig.folder.write(format, FORMATS[format](nodes.map(({ url }) => url)));
  const [flag, options] = format.endsWith(".toml") ? ["--config", FROM_CONFIG] : ["--rpcs"];
  const running = rig.start(["--from", 1, "--to", 200, flag, list(held), ...BY_ADDRESS], options);
  await waitUntil("the run is held", () => held.calls.some(isRangeSearch) || !running.running);
  assert.ok(running.running, running.stderr);
  async function finish() {
    assertStatus(await running.finished, 0);
    await rig.assertStored(1, 200);
  }
  return { ...rig, held, running, list, finish, awaited, release: open };
}

describe("reading a pool", SIDE_BY_SIDE, () => {
  test("an rpcs.json is taken as users have it", async (t) => {
    const { addNode, folder, db, index, assertStored, rowOf } = await setUpPool(t);
    const [good, off, bare, socket] = await Promise.all([addNode(), addNode(), addNode(), addNode()]);
    const error = `<html>${'502 "Bad Gateway" \\ é\n'.repeat(340)}</html>`;
    const entries = [
      { name: "earlier", url: good.url, active: false, tested: true, error },
      { name: "twin", url: off.url, active: true, lastBlock: 5, date: "2024-03-01T00:00:00.000Z" },
      { name: "no address", active: true },
      { name: "socket", url: socket.url.replace("http", "wss"), active: false, error },
      { url: bare.url },
      { name: "twin", url: good.url, active: true, executionTime: "42.94s", registros: 7 },
      { name: "twin", url: off.url, active: false },
    ];
    const file = folder.write(
      "rpcs.json",
      "\ufeff" + JSON.stringify(entries, null, 2).replace(/\n/g, "\r\n"),
    );
    const { stderr } = await index(1, 60, "--rpcs", file);
    await assertStored(1, 60);
    assert.match(stderr, /warning.*rpcs\.json.*entry 3.*url/i);
    assert.equal(await db.value("select count(*) from rpcs"), 4);
    const rows = await Promise.all([good, off, bare, socket].map(rowOf));
    assert.deepEqual(
      rows.map(({ name, active }) => `${name} ${active}`),
      ["twin true", "twin false", `127.0.0.1:${bare.port} true`, "socket false"],
    );
    assert.deepEqual([off.httpRequests, socket.httpRequests], [0, 0]);
  });

  test("an active WebSocket entry is set aside with the reason", async (t) => {
    const { addNode, folder, index, rowOf } = await setUpPool(t);
    const [good, socket] = [await addNode(), await addNode()];
    const urls = [socket.url.replace("http", "wss"), good.url];
    await index(1, 20, "--rpcs", folder.write("rpcs.json", FORMATS["rpcs.json"](urls)));
    assert.match((await rowOf(socket)).state_reason, /WebSocket/);
  });

  test("a plain list may have comments, blank lines and a bad line", async (t) => {
    const { addNode, folder, db, index, assertStored } = await setUpPool(t);
    const [first, second] = [await addNode(), await addNode()];
    const lines = ["\ufeff# free ones", first.url, "", "not a URL", `  ${second.url}  # spare`, first.url];
    const { stderr } = await index(1, 60, "--rpcs", folder.write("list", lines.join("\r\n")));
    await assertStored(1, 60);
    assert.match(stderr, /warning.*line 4/i);
    assert.deepEqual((await db.column("select url from rpcs")).sort(), [first.url, second.url].sort());
  });

  test("an entry of a TOML pool has its headers, slots and rate", async (t) => {
    const { addNode, folder, run, assertStored, rowOf } = await setUpPool(t);
    const keys = new Set();
    const node = await addNode({
      deliver: ({ request }, honest) => keys.add(request.headers["x-api-key"]) && honest(),
    });
    const entry = `{ url = "${node.url}", headers = { X-Api-Key = "\${KEY}" }, slots = 2, rate = 500 }`;
    const file = folder.write("ethidx.toml", `[chains.local]\nid = 31337\nrpc = [${entry}]\n`);
    const env = { ...FROM_CONFIG.env, KEY: "open-sesame" };
    assertStatus(await run(["--from", 1, "--to", 30, "--config", file], { env }), 0);
    await assertStored(1, 30);
    assert.deepEqual([...keys], ["open-sesame"]);
    const { slots, rate } = await rowOf(node);
    assert.deepEqual({ slots, rate }, { slots: 2, rate: 500 });
  });
});

describe("changing a pool", SIDE_BY_SIDE, () => {
  for (const format of Object.keys(FORMATS)) {
    test(`an edit of ${format} takes effect in a run, and a dropped entry keeps its history`, async (t) => {
      const { addNode, held, list, finish, rowOf } = await startHeld(t, format);
      const added = await addNode();
      list(added);
      await finish();
      const [dropped, used] = [await rowOf(held), await rowOf(added)];
      assert.deepEqual([dropped.active, used.active, used.blocks], [false, true, 200]);
      assert.ok(dropped.calls > 0);
    });
  }

  for (const [format, broken] of [
    ["rpcs.json", '[{"url": '],
    ["rpcs.json", ""],
    ["ethidx.toml", "[chains.local]\nrpc = ["],
  ]) {
    test(`${JSON.stringify(broken)} in ${format} is reported, and the pool is kept`, async (t) => {
      const { folder, held, running, release, finish, rowOf } = await startHeld(t, format);
      folder.write(format, broken);
      const reported = new RegExp(`warning.*${format}`, "i");
      await waitUntil("the edit is reported", () => reported.test(running.stderr));
      release();
      await finish();
      assert.equal((await rowOf(held)).active, true);
    });
  }

  test("an UPDATE of rpcs.active stops and starts an endpoint in a run", async (t) => {
    const { db, held, awaited, release, finish, rowOf } = await startHeld(t, "rpcs.json");
    await db.query("update rpcs set active = false");
    await waitUntil("it is off", async () => (await rowOf(held)).state === "off");
    await waitUntil("its requests are abandoned", () => awaited.size === 0);
    release();
    // Long enough for the whole run, were the endpoint still in use.
    await sleep(1000);
    assert.equal(await db.value("select count(*) from coverage"), 0);
    await db.query("update rpcs set active = true");
    await finish();
  });

  test("a toggle outlasts a restart, until the entry's `active` changes", async (t) => {
    const { addNode, folder, db, index, rowOf } = await setUpPool(t);
    const [steady, toggled] = [await addNode(), await addNode()];
    let last = 0;
    async function isAskedWhenListed(active) {
      const file = folder.write("rpcs.json", JSON.stringify([steady.url, { url: toggled.url, active }]));
      const before = toggled.httpRequests;
      await index(last + 1, (last += 10), "--rpcs", file, "--chain", 31337);
      return toggled.httpRequests > before;
    }
    assert.equal(await isAskedWhenListed(true), true);
    await db.query("update rpcs set active = false where id = $1", [(await rowOf(toggled)).id]);
    assert.equal(await isAskedWhenListed(true), false);
    assert.equal(await isAskedWhenListed(false), false);
    assert.equal(await isAskedWhenListed(true), true);
  });

  test("an entry dropped between runs is switched off, and its coverage stays its own", async (t) => {
    const { addNode, folder, db, index, rowOf } = await setUpPool(t);
    const [old, fresh] = [await addNode(), await addNode()];
    await index(1, 20, "--rpcs", folder.write("list", old.url));
    await index(21, 30, "--rpcs", folder.write("list", fresh.url));
    const { id, active, blocks } = await rowOf(old);
    assert.deepEqual({ active, blocks }, { active: false, blocks: 20 });
    assert.equal(await db.value("select max(to_block) from coverage where rpc_id = $1", [id]), 20);
  });
});

describe("sharing endpoints", SIDE_BY_SIDE, () => {
  /** Runs with every search held until `seen` accepts the endpoints of the workers that are busy. */
  async function runUntilWorkers(t, nodeCount, flags, seen) {
    const { addNode, db, start, assertStored } = await setUpPool(t);
    const { open, opened } = gate();
    const nodes = await Promise.all(Array.from({ length: nodeCount }, () => addNode(heldUntil(opened))));
    const running = start(["--from", 1, "--to", 400, ...rpcFlags(...nodes), ...BY_ADDRESS, ...flags]);
    await waitUntil("the run is held", () => nodes.some((node) => node.calls.some(isRangeSearch)));
    const busy = () => db.column("select rpc_id from consumer_metrics where status = 'processing'");
    const ids = await waitUntil("the workers are busy", () => busy().then((all) => seen(all) && all));
    open();
    assertStatus(await running.finished, 0);
    await assertStored(1, 400);
    return ids;
  }

  test("each worker has an endpoint of its own", async (t) => {
    const ids = await runUntilWorkers(t, 3, ["--workers", 3], (all) => new Set(all).size === 3);
    assert.equal(ids.length, 3);
  });

  test("workers that outnumber the endpoints share them", async (t) => {
    const ids = await runUntilWorkers(t, 1, ["--workers", 3], (all) => all.length >= 3);
    assert.equal(ids.length, 3);
  });

  test("--slots 1 forbids sharing", async (t) => {
    const ids = await runUntilWorkers(t, 2, ["--workers", 6, "--slots", 1], (all) => all.length >= 2);
    assert.deepEqual(ids.sort(), [1, 2]);
  });
});
