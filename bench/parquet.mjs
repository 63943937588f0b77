// The rate of an export to Parquet, beside one to CSV, over replayed mainnet blocks.
//   node bench/parquet.mjs [BLOCKS]
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { assertStatus, BINARY, runEthidx } from "../tests/support/ethidx.mjs";
import { postgres } from "../tests/support/postgres.mjs";
import { tempFolder } from "../tests/support/temp-folder.mjs";
import { ReplayedChain, startReplayNode } from "./mainnet-replay.mjs";
import { median } from "./statistics.mjs";

const BLOCKS = Number(process.argv[2] ?? 2500);

const db = await (await postgres()).freshDatabase();
const node = await startReplayNode(new ReplayedChain({ chainId: 1, head: BLOCKS + 100, blockSeconds: 12 }));
assertStatus(await runEthidx(["--from", 1, "--to", BLOCKS, "--rpc", node.url, "--db", db.url]), 0);
const rows = await db.value("select count(*) from events");

/** @param {string[]} flags @returns {number} Rows a second */
function rateOf(flags) {
  const began = performance.now();
  execFileSync(BINARY, ["export", "--db", db.url, ...flags], { stdio: "ignore" });
  return (1000 * rows) / (performance.now() - began);
}

const rounds = [1, 2, 3].map(() => [rateOf([]), rateOf(["--format", "parquet", "--out", join(tempFolder().path, "lake")])]);
for (const [index, format] of ["CSV", "Parquet"].entries())
  console.log(`${format}: ${Math.round(median(rounds.map((round) => round[index])))} of ${rows} rows a second`);
process.exit();
