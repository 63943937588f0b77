import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { gzipSync } from "node:zlib";
import { assertStatus, IS_SANITIZED } from "../../support/ethidx.mjs";
import { closedFor, heldUntil, isRangeSearch, limited, refusalSaying } from "../../support/mocks/limited-node.mjs";
import { pourSpaces } from "../../support/loopback.mjs";
import { fetchesBlock } from "../../support/mocks/manners.mjs";
import { assertBetween, BY_ADDRESS, rpcFlags, setUpPool, SIDE_BY_SIDE } from "../../support/rigs/pool-rig.mjs";
import { rangesIn } from "../../support/stored-state.mjs";
import { gate, waitUntil } from "../../support/wait.mjs";

const MIB = 1 << 20;
const SPACES = Buffer.alloc(MIB, " ");
const HTML = "<!DOCTYPE html><html><body><h1>Just a moment...</h1></body></html>";

/** 2 GiB of spaces in one gzip stream. A flushed stretch can be repeated, which is cheap to make. */
function gzipBomb() {
  const start = gzipSync(SPACES, { finishFlush: 3 });
  return Buffer.concat([start, ...Array(2047).fill(start.subarray(10))]);
}

const eachItem = (reply, change) => (Array.isArray(reply) ? reply.map(change) : change(reply));

const BREAKAGES = {
  "an HTML page": ({ response }) => response.writeHead(200, { "content-type": "text/html" }).end(HTML),
  "an empty reply": ({ response }) => response.end(),
  "half of the JSON": ({ response, reply }) => response.end(JSON.stringify(reply).slice(0, 700)),
  "a connection cut in the body": ({ response, reply }) =>
    response.writeHead(200, { "content-length": MIB }).write(JSON.stringify(reply), () => response.destroy()),
  "an endless reply": ({ response }, _, poured) => pourSpaces(response, poured),
  "a gzip bomb": ({ response }) => response.writeHead(200, { "content-encoding": "gzip" }).end(gzipBomb()),
  "gzip that is none": ({ response }) => response.writeHead(200, { "content-encoding": "gzip" }).end(HTML),
  "JSON nested without end": ({ response }) => response.end("[".repeat(MIB)),
  // Taken for the answer, it would lose the logs.
  "a wrong id": ({ reply }, honest) => honest(eachItem(reply, ({ id }) => ({ id: id + 1, result: [] }))),
  "a null result": ({ reply }, honest) => honest(eachItem(reply, (item) => ({ ...item, result: null }))),
  "a silent socket": () => {},
};

describe("a broken reply", SIDE_BY_SIDE, () => {
  for (const [what, send] of Object.entries(BREAKAGES)) {
    test(`${what} costs one bounded retry`, async (t) => {
      const { addNode, index, assertStored, rowOf } = await setUpPool(t);
      const poured = { bytes: 0 };
      let asked = 0;
      function deliver(exchange, honest) {
        const isAimedAt = exchange.calls.some((call) => isRangeSearch(call) && fetchesBlock(call, 10));
        return isAimedAt && asked++ === 0 ? send(exchange, honest, poured) : honest();
      }
      const node = await addNode({ deliver });
      await index(1, 60, ...rpcFlags(node), ...BY_ADDRESS, "--workers", 1);
      await assertStored(1, 60);
      assertBetween(1, asked, 3, "searches for the block");
      assertBetween(0, poured.bytes, 64 * MIB, "bytes taken");
      assert.equal((await rowOf(node)).lies, 0);
    });
  }

  for (const what of ["an endless reply", "a gzip bomb"]) {
    test(`${what} to every fetch costs neither memory nor the run`, async (t) => {
      const { addNode, start, assertStored } = await setUpPool(t);
      const hasBegun = closedFor(Infinity);
      let broken = 0;
      function deliver(exchange, honest) {
        if (!exchange.calls.some((call) => hasBegun(call) && call.blocks)) return honest();
        broken++;
        BREAKAGES[what](exchange, honest, { bytes: 0 });
      }
      const { open, opened } = gate();
      const nodes = rpcFlags(await addNode({ deliver }), await addNode(heldUntil(opened)));
      const flags = [...BY_ADDRESS, "--workers", 2, "--verify", "checked", "--log-level", "debug"];
      const running = start(["--from", 1, "--to", 60, ...nodes, ...flags]);
      // The broken endpoint is tried for as long as the other is held, so this must not wait for stored metrics.
      await waitUntil("a worker has given the endpoint up", () => /hands back blocks/.test(running.stderr));
      const status = readFileSync(`/proc/${running.pid}/status`, "utf8");
      const peak = 1024 * status.match(/VmHWM:\s*(\d+)/)[1];
      t.diagnostic(`${Math.round(peak / MIB)} MiB at the peak, after ${broken} broken replies`);
      open();
      assertStatus(await running.finished, 0);
      if (!IS_SANITIZED) assertBetween(1, peak, 600 * MIB, "bytes of memory");
      await assertStored(1, 60);
      assertBetween(1, broken, 60, "broken replies");
    });
  }
});

describe("a pool that can make no progress", SIDE_BY_SIDE, () => {
  const CAUSES = [
    [{ http_status: 503, body: HTML }, /503.*HTML/],
    [refusalSaying("daily request limit reached"), /daily request limit/],
    [{ http_status: 401, body: "Unauthorized" }, /401 Unauthorized/],
  ];
  const saysWhy = (log, nodes) =>
    nodes.every(({ port }, index) => new RegExp(`:${port}: [^;\\n]*${CAUSES[index][1].source}`).test(log));

  test("at the start, the error says why for each endpoint", async (t) => {
    const { addNode, run } = await setUpPool(t);
    const nodes = await Promise.all(CAUSES.map(([refusal]) => addNode(limited(refusal, () => true))));
    const { stderr } = assertStatus(await run(["--from", 1, "--to", 60, ...rpcFlags(...nodes)]), 1);
    assert.ok(saysWhy(stderr, nodes), stderr);
  });

  test("in a run, the log says why for each endpoint while it is still trying", async (t) => {
    const { addNode, db, start } = await setUpPool(t);
    const failing = ([refusal]) => addNode(limited(refusal, closedFor(Infinity)));
    const nodes = await Promise.all(CAUSES.map(failing));
    const running = start([
      "--from",
      1,
      "--to",
      400,
      ...rpcFlags(...nodes),
      ...BY_ADDRESS,
      "--give-up-after",
      12,
    ]);
    const { stderr } = assertStatus(await running.finished, 3);
    const warnings = stderr.match(/nothing has been fetched([^]*)giving up:/)?.[1] ?? "";
    assert.ok(saysWhy(warnings, nodes), stderr);
    assert.deepEqual(await rangesIn(db, "gaps"), [[1, 400]]);
  });
});

describe("keys that a server echoes", SIDE_BY_SIDE, () => {
  const KEYS = {
    path: "a1b2c3d4e5f6a7b8c9d0",
    query: "q9w8e7r6+t5y4u3i2",
    user: "project-7f3e91c2",
    password: "hunter2hunter2",
    header: "h3ad3r-k3y-0123456789",
  };
  const basic = Buffer.from(`${KEYS.user}:${KEYS.password}`).toString("base64");
  const forms = [...Object.values(KEYS), encodeURIComponent(KEYS.query), basic];

  const ECHOES = {
    "an error": (said) => refusalSaying(`cannot serve ${said}`),
    "a 401 in plain text": (said) => ({ http_status: 401, body: `bad key in ${said}` }),
    "a malformed result": (said) => ({ body: { id: 1, result: [{ address: said, blockNumber: said }] } }),
  };
  for (const [where, echo] of Object.entries(ECHOES)) {
    test(`in ${where} reach no output, log or table but rpc_secrets`, async (t) => {
      const { addNode, db, schema, folder, run } = await setUpPool(t);
      let said;
      const manners = limited(
        () => echo(said),
        (call) => call.blocks?.[1] >= 15,
      );
      const node = await addNode({
        deliver(exchange, honest) {
          const { url, headers } = exchange.request;
          const key = new URL(url, node.url).searchParams.get("key");
          said = [key, headers.authorization, headers["x-api-key"], url].join(" ");
          manners.deliver(exchange, honest);
        },
      });
      const host = `${KEYS.user}:${KEYS.password}@127.0.0.1:${node.port}`;
      const url = `http://${host}/v2/${KEYS.path}?key=${encodeURIComponent(KEYS.query)}`;
      const entry = { name: url, url, headers: { "X-Api-Key": KEYS.header } };
      const log = join(folder.path, "log");
      const flags = ["--rpcs", folder.write("rpcs.json", JSON.stringify([entry]))];
      flags.push("--log-level", "debug", "--log-file", log);

      const texts = {};
      const range = ["--from", 1, "--to", 20, "--give-up-after", 3, ...BY_ADDRESS];
      for (const args of [range, ["status"], ["status", "--json"], ["doctor"], ["doctor", "--json"]]) {
        const result = await run([...args, ...flags]);
        if (args === range) assertStatus(result, 3);
        texts[args.slice(0, 2).join(" ")] = result.stdout + result.stderr;
      }
      texts.log = readFileSync(log, "utf8");
      const tables = await db.column("select tablename from pg_tables where schemaname = $1", [schema]);
      for (const table of tables) texts[table] = JSON.stringify(await db.query(`select * from ${table}`));

      for (const sent of [KEYS.path, KEYS.query, KEYS.header, basic]) assert.ok(said.includes(sent), said);
      const leaks = Object.entries(texts).map(([name, text]) => [
        name,
        forms.filter((key) => text.includes(key)),
      ]);
      const leaking = leaks.filter(([, keys]) => keys.length > 0);
      assert.deepEqual(
        leaking.map(([name]) => name),
        ["rpc_secrets"],
        leaking.join("\n"),
      );
    });
  }
});
