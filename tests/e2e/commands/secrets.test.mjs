import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertStatus } from "../../support/ethidx.mjs";
import { RpcError } from "../../support/mocks/honest-answers.mjs";
import { freePort } from "../../support/loopback.mjs";
import { fetchesBlock } from "../../support/mocks/manners.mjs";
import { setUp } from "../../support/rigs/rig.mjs";

const [PASSWORD, PATH_KEY, QUERY_KEY] = ["hunter2hunter2", "a1b2c3d4e5f6a7b8c9d0", "q9w8e7r6t5y4u3i2"];
const RANGE = ["--from", 1, "--to", 20];
const withKeys = (url) => `${url}/v2/${PATH_KEY}?apikey=${QUERY_KEY}`;

function assertNoSecret(...texts) {
  for (const text of texts) assert.doesNotMatch(text, new RegExp([PASSWORD, PATH_KEY, QUERY_KEY].join("|")));
}

test("no output, log or metric shows a password or a key, though the endpoint gets its key", async (t) => {
  const paths = new Set();
  const manners = {
    respond(call, honest) {
      if (fetchesBlock(call, 20)) throw new RpcError(-32603, `internal error for project ${PATH_KEY}`);
      return honest();
    },
    deliver: ({ request }, honest) => paths.add(request.url) && honest(),
  };
  const { db, node, folder, run, succeed } = await setUp(t, { manners });
  const file = join(folder.path, "ethidx.log");
  const flags = ["--db", db.url.replace("@", `:${PASSWORD}@`), "--rpc", withKeys(node.url)];
  const verbose = ["--log-level", "debug", "--log-file", file];
  const results = [
    await succeed(["--from", 1, "--to", 10, ...flags, ...verbose]),
    assertStatus(await run([...RANGE, ...flags, ...verbose, "--give-up-after", 1]), 3),
    await succeed(["status", ...flags]),
    await succeed(["status", "--json", ...flags]),
  ];
  assert.deepEqual([...paths], [withKeys("")]);
  assertNoSecret(...results.map(({ stdout, stderr }) => stdout + stderr), readFileSync(file, "utf8"));
  for (const table of ["rpcs", "consumer_metrics", "dead_tasks"]) {
    assertNoSecret(JSON.stringify(await db.query(`select * from ${table}`)));
  }
});

test("the complaint about a database or an endpoint shows no password or key", async (t) => {
  const { run } = await setUp(t);
  const port = await freePort();
  const unusable = [
    ["--db", `postgresql://postgres:${PASSWORD}@127.0.0.1:${port}/events`],
    ["--db", `host=127.0.0.1 port=${port} password=${PASSWORD}`],
    ["--db", `postgresql://postgres:${PASSWORD}%zz@127.0.0.1:${port}/events`],
    ["--rpc", withKeys(`http://user:${PASSWORD}@127.0.0.1:${port}`)],
    ["--rpc", withKeys(`htp://127.0.0.1:${port}`)],
  ];
  for (const flags of unusable) {
    const { status, stdout, stderr } = await run([...RANGE, ...flags, "--give-up-after", 1]);
    assert.ok([1, 2, 3].includes(status) && stderr, `${flags} ended with ${status}`);
    assertNoSecret(stdout + stderr);
  }
});

test("a key in a host name reaches no output and no table but rpc_secrets", async (t) => {
  const { db, node, run } = await setUp(t);
  // Names below localhost are loopback, and libcurl asks no resolver for them.
  const at = (port) => ["--rpc", `http://${PATH_KEY}.rpc.localhost:${port}`];
  const options = { env: { no_proxy: "127.0.0.1,localhost" } };
  const dead = at(await freePort());
  const results = [
    assertStatus(await run([...RANGE, ...at(node.port), ...dead, "--log-level", "debug"], options), 0),
    assertStatus(await run(["status", "--json"]), 0),
    await run(["doctor", "--json", ...at(node.port), ...dead], options),
  ];
  assertNoSecret(...results.map(({ stdout, stderr }) => stdout + stderr));
  assert.match(results[2].stdout, /\*\*\*\.rpc\.localhost/);
  for (const table of ["rpcs", "failures", "consumer_metrics"]) assertNoSecret(JSON.stringify(await db.query(`table ${table}`)));
});
