// The package is installed over the last release's, while that one's service is following a chain.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { waitUntil } from "../support/wait.mjs";
import { boot, chain, configure, inside, property, ROOT, shutDown, sql, storesNewBlock, systemctl } from "./booted-root.mjs";

before(boot);
after(shutDown);

const value = (query) => sql(`copy (${query}) to stdout`);
const hasCurrentBalances = () =>
  waitUntil("the projection is current", async () => Number(await value("select applied_block from projection_status where state = 'current'")) === chain.head);

test("an upgrade restarts the service, which keeps its rows and its projection, and goes on", async () => {
  writeFileSync(join(ROOT, "etc/ethidx/ethidx.toml"), 'projection = "erc20"\npartial = true\n');
  configure();
  await systemctl("enable", "--now", "ethidx");
  await storesNewBlock();
  await hasCurrentBalances();
  const [version, pid, last] = [await inside("ethidx", "--version"), await property("MainPID"), chain.head];
  // A row that is written again gets another xmin.
  const oldRows = () => value(`select count(*), sum(xmin::text::bigint) from events where block_number <= ${last}`);
  const rows = await oldRows();

  await inside("dpkg", "--force-confold", "--install", "/root/ethidx.deb");
  assert.notEqual(await inside("ethidx", "--version"), version);
  assert.notEqual(await property("MainPID"), pid);
  await storesNewBlock();
  await hasCurrentBalances();
  assert.deepEqual([await oldRows(), await property("NRestarts")], [rows, "0"]);
});
