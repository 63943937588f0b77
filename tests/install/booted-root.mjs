// The root that scripts/check-fresh-root has made, booted with a real systemd, and a chain for its service to follow.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { startNode } from "../support/mocks/node.mjs";
import { fastChain } from "../support/rigs/follow-rig.mjs";
import { waitUntil } from "../support/wait.mjs";
import { assertLogsIn } from "./stored-logs.mjs";

export const ROOT = process.env.ETHIDX_ROOT;
export const chain = fastChain();
const node = await startNode(chain);
let [container, init] = [];

export async function inside(...words) {
  const env = { PATH: "/usr/sbin:/usr/bin", LANG: "C.UTF-8", DEBIAN_FRONTEND: "noninteractive" };
  const run = promisify(execFile)("nsenter", ["--all", "--target", init, ...words], { env });
  run.child.stdin.end();
  return (await run).stdout.trim();
}
export const systemctl = (...words) => inside("systemctl", ...words);
export const property = (name, unit = "ethidx") => systemctl("show", "--value", "--property", name, unit);
export const becomes = (name, pattern, unit) =>
  waitUntil(`${name} is ${pattern}`, async () => pattern.test(await property(name, unit)));
export const journal = (...flags) => inside("journalctl", "--output=cat", "--identifier=ethidx", ...flags);
export const sql = (query) => inside("ethidxctl", "sql", query);

export function configure(variables) {
  const all = { ETHEREUM_START_BLOCK: 1, ETH_RPC_URL: node.url, FOURBYTE_API_URL: "off", ETHIDX_EXPLORER: "off", ...variables };
  const lines = Object.entries(all).map(([name, value]) => `${name}=${value}\n`);
  writeFileSync(join(ROOT, "etc/ethidx/ethidx.env"), lines.join(""));
}

export async function storesNewBlock() {
  await becomes("StatusText", /the head is block/);
  chain.mine();
  const covered = "copy (select sum(to_block - from_block + 1) from coverage) to stdout";
  await waitUntil("every block is stored", async () => Number(await sql(covered)) === chain.head);
  await assertLogsIn(sql, chain, 1, chain.head);
}

export async function boot() {
  const flags = [
    "--quiet",
    `--directory=${ROOT}`,
    "--hostname=fresh",
    "--register=no",
    "--keep-unit",
    "--boot",
  ];
  container = spawn("systemd-nspawn", [...flags, "--console=passive"], {
    stdio: ["ignore", "ignore", "inherit"],
  });
  await waitUntil("it has booted", async () => {
    init = readFileSync(`/proc/${container.pid}/task/${container.pid}/children`, "utf8").trim();
    return /running|degraded/.test(await systemctl("is-system-running").catch((error) => error.stdout));
  });
}

export async function shutDown() {
  container.kill();
  await once(container, "exit");
}
