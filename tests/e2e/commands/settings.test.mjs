import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertStatus, runEthidx } from "../../support/ethidx.mjs";
import { assertEventsEqual } from "../../support/events-table.mjs";
import { signatureOf } from "../../support/mocks/logs.mjs";
import { failAt } from "../../support/mocks/manners.mjs";
import { startNode } from "../../support/mocks/node.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { hasTable } from "../../support/stored-state.mjs";
import { assertDecoded, farmChain, PLANTED } from "../../support/unlisted-events.mjs";

const farm = (t) => setUp(t, { chain: farmChain(), signatures: [signatureOf(PLANTED)] });
const environmentFor = ({ db, node, fourByte }) => ({
  ETHEREUM_START_BLOCK: "5",
  ETHEREUM_END_BLOCK: "25",
  ETH_RPC_URL: node.url,
  POSTGRES_CONNECTION: db.url,
  FOURBYTE_API_URL: fourByte.url,
  WORKER_INSTANCES: "1",
});
const succeed = async (args, env) => assertStatus(await runEthidx(args, { env }), 0);

test("the environment alone can describe a run", async (t) => {
  const rig = await farm(t);
  await succeed([], environmentFor(rig));
  await rig.assertStored(5, 25);
  await assertDecoded(rig, PLANTED);
  assert.equal(await rig.db.value("select count(distinct worker) from consumer_metrics"), 1);
});

test("a flag beats the environment", async (t) => {
  const [named, ignored] = [await farm(t), await farm(t)];
  const env = { ...environmentFor(ignored), ETHIDX_SCHEMA: "ignored" };
  await named.succeed(["--from", 30, "--to", 40, "--schema", "public"], { env });
  await named.assertStored(30, 40);
  assert.deepEqual([ignored.node.calls, ignored.fourByte.topicsAsked()], [[], []]);
  assert.equal(await hasTable(ignored.db, "events"), false);
});

test("DATABASE_URL serves only where POSTGRES_CONNECTION is not set", async (t) => {
  const [first, second] = [await farm(t), await farm(t)];
  const { POSTGRES_CONNECTION, ...env } = { ...environmentFor(first), DATABASE_URL: second.db.url };
  await succeed([], { ...env, POSTGRES_CONNECTION });
  await first.assertStored(5, 25);
  assert.equal(await hasTable(second.db, "events"), false);
  await succeed([], env);
  await second.assertStored(5, 25);
});

test("ETHIDX_SCHEMA names the schema, and --db takes a libpq string", async (t) => {
  const rig = await setUp(t);
  const { port, pathname } = new URL(rig.db.url);
  const db = `host=127.0.0.1 port=${port} user=postgres dbname=${pathname.slice(1)}`;
  await rig.succeed(["--from", 1, "--to", 20, "--db", db], { env: { ETHIDX_SCHEMA: "idx" } });
  await assertEventsEqual(rig.db, rig.chain.chainId, rig.chain.expectedLogs(1, 20), { schema: "idx" });
});

test("an endpoint on another chain than --chain, or than most, is set aside", async (t) => {
  const { chain, node, index, assertStored } = await setUp(t, { chain: tokenChain({ chainId: 137 }) });
  const [twin, stray] = [await startNode(chain), await startNode(tokenChain({ chainId: 1 }))];
  t.after(() => Promise.all([twin.close(), stray.close()]));
  await index(1, 50, "--rpc", stray.url, "--rpc", node.url, "--chain", "polygon");
  await index(51, 100, "--rpc", stray.url, "--rpc", node.url, "--rpc", twin.url);
  await assertStored(1, 100);
});

test("--log-file keeps the warnings, and --log-level error keeps them off the terminal", async (t) => {
  const { folder, run } = await setUp(t, { manners: failAt(5) });
  const failing = ["--from", 5, "--to", 5, "--give-up-after", 1];
  const file = join(folder.path, "ethidx.log");
  const { stderr } = assertStatus(await run([...failing, "--log-file", file]), 3);
  for (const text of [stderr, readFileSync(file, "utf8")]) assert.match(text, /warn.*disk read error/i);
  assert.doesNotMatch(assertStatus(await run([...failing, "--log-level", "error"]), 3).stderr, /warn/i);
});

test("a config file yields to the environment, reads variables, and has paths of its own", async (t) => {
  const rig = await farm(t);
  rig.folder.write("abi/farm.txt", PLANTED);
  const file = rig.folder.write(
    "ethidx.toml",
    'db = "${MY_DB}"\nfrom = 5\nto = 90\nabi = ["abi/farm.txt"]\n',
  );
  await succeed(["--config", file, "--rpc", rig.node.url], { MY_DB: rig.db.url, ETHEREUM_END_BLOCK: "25" });
  await rig.assertStored(5, 25);
  await assertDecoded(rig, PLANTED, /^abi$/);
});
