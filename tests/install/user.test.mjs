// The package with its declared dependencies alone, in the root that scripts/check-fresh-root has made.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { startNode } from "../support/mocks/node.mjs";
import { tokenChain } from "../support/rigs/rig.mjs";
import { assertLogsIn } from "./stored-logs.mjs";

const NSPAWN = [
  "--quiet",
  `--directory=${process.env.ETHIDX_ROOT}`,
  "--register=no",
  "--keep-unit",
  "--pipe",
];

async function as(user, ...words) {
  const run = promisify(execFile)("systemd-nspawn", [...NSPAWN, "--as-pid2", `--user=${user}`, ...words]);
  run.child.stdin.end();
  return (await run).stdout;
}

test("a user who is not root indexes a range into a private cluster, and queries it", async () => {
  const chain = tokenChain();
  const node = await startNode(chain);
  await as("root", "useradd", "--create-home", "reader");
  assert.notEqual(Number(await as("reader", "id", "-u")), 0);
  await as("reader", "ethidx", "--from", 1, "--to", 100, "--rpc", node.url, "--fourbyte", "off", "--explorer", "off");
  await assertLogsIn((query) => as("reader", "ethidx", "sql", query), chain, 1, 100);
});
