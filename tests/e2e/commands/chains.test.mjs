// What ethidx knows of a chain: its name, and the block time that it reads from the headers.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { gunzipSync } from "node:zlib";
import { ANY_PORT, apiOf, samplesOf } from "../../support/api.mjs";
import { Chain } from "../../support/mocks/chain.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { inEveryReceipt } from "../../support/mocks/lies.mjs";
import { setUpPool } from "../../support/rigs/lies-rig.mjs";
import { inResultsOf, UNNAMED } from "../../support/mocks/odd-blocks.mjs";
import { runScript } from "../../support/postgres.mjs";
import { tokenChain } from "../../support/rigs/rig.mjs";
import { quantity } from "../../support/mocks/rlp.mjs";

const PLAIN = ["--library", "off"];
const HEAD = 100_000;

describe("chains", { concurrency: 3 }, () => {
  const PACES = [
    ["an unknown chain with blocks 200 ms apart", UNNAMED, 200, 9000],
    ["an unknown chain with blocks a minute apart", UNNAMED, 60_000, 256],
    ["Optimism, if its blocks came four times as fast", 10, 500, 3600],
  ];
  for (const [name, chainId, milliseconds, depth] of PACES) {
    test(`on ${name}, the depth of finality and the lag that is allowed follow the block time`, async (t) => {
      const chain = new Chain({ chainId, head: HEAD, sparse: true, tags: { safe: null, finalized: null } });
      const manners = inResultsOf("eth_getBlockByNumber", (header) => ({
        ...header,
        timestamp: quantity(1_700_000_000 + Math.floor((header.number * milliseconds) / 1000)),
      }));
      const { db, index, start } = await setUpPool(t, { chain, manners });
      await index(1, 2, "--verify", "checked", ...PLAIN);
      const [row] = await db.query("select block_time_ms, finalized_block from chains");
      assert.deepEqual(row, { block_time_ms: milliseconds, finalized_block: HEAD - depth });

      const api = await apiOf(start(["serve", ...ANY_PORT]));
      const allowed = samplesOf(await api.get("/metrics"), "chain_allowed_lag_blocks");
      assert.deepEqual(allowed, [Math.max(5, 60_000 / milliseconds)]);
    });
  }

  test("a name alone does not make a failed proof a lie", async (t) => {
    const manners = inEveryReceipt((receipt) => ({ ...receipt, cumulativeGasUsed: "0x1" }));
    const rig = await setUpPool(t, { chain: tokenChain({ chainId: 100 }), manners });
    await rig.index(1, 10, "--chain", "gnosis", ...PLAIN);
    await rig.assertStored(1, 10);
    assert.equal((await rig.rpcOf(rig.node)).lies, 0);
  });

  test("a network of the user's own may be called anvil, but not ethereum", async (t) => {
    const { db, node, folder, run, succeed } = await setUpPool(t, { chain: tokenChain({ chainId: 1337 }) });
    const named = (name) => [
      ...["--config", folder.write(`${name}.toml`, `[chains.${name}]\nid = 1337\nrpc = ["${node.url}"]\n`)],
      ...["--from", 1, "--to", 2, ...PLAIN],
    ];
    await succeed(named("anvil"));
    assert.deepEqual(await db.query("select chain_id, name from chains"), [{ chain_id: 1337, name: "anvil" }]);
    const { chains } = JSON.parse((await succeed(["status", "--json", "--chain", "anvil"])).stdout);
    assert.deepEqual(chains.map(({ chain_id }) => chain_id), [1337]);
    assert.match(assertStatus(await run(named("ethereum")), 2).stderr, /ethereum is chain 1, not 1337/);
  });

  test("migrating clears the blob gas that 0.1.0 stored for transactions without blobs", async (t) => {
    const { db, succeed } = await setUpPool(t);
    runScript(db, ["-f", "-"], gunzipSync(readFileSync(new URL("../../released/0.1.0.sql.gz", import.meta.url))));
    await db.query("update transactions set blob_gas_used = 40000, type = case type when 0 then 3 else type end");
    await succeed(["migrate"]);
    const sql = "select distinct type, blob_gas_used from transactions order by 1";
    assert.deepEqual(await db.query(sql), [
      { type: 2, blob_gas_used: null },
      { type: 3, blob_gas_used: "40000" },
    ]);
  });
});
