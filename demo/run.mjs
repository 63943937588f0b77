// Indexes a local chain into a private database, with no ABI and no outside service, and queries it.
//   node demo/run.mjs [FOLDER]      keeps the database in FOLDER/ethidx-demo, by default under build/
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, rmSync } from "node:fs";
import { relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Anvil } from "./anvil.mjs";
import { playMarket } from "./market.mjs";
import { queriesAbout } from "./queries.mjs";

const BUILD = fileURLToPath(new URL("../build/", import.meta.url));
const BINARY = resolve(process.env.ETHIDX_BIN ?? BUILD + "release/ethidx");
const DATA_DIR = resolve(process.argv[2] ?? BUILD, "ethidx-demo");
const DATABASE_VARIABLES = ["POSTGRES_CONNECTION", "DATABASE_URL", "ETHIDX_SCHEMA"];

/**
 * Runs ethidx without the user's variables, which may name a real database, endpoint or proxy.
 * @param {string[]} args
 * @param {"inherit" | "ignore"} [output]
 */
async function ethidx(args, output = "inherit") {
  const { PATH, HOME, LANG, TERM } = process.env;
  const env = { PATH, HOME, LANG, TERM, PSQL_PAGER: "cat" };
  const all = [...args, "--data-dir", DATA_DIR];
  const child = spawn(BINARY, all, { env, stdio: ["ignore", output, output] });
  const [status, signal] = await once(child, "exit");
  if (status !== 0) throw new Error(`ethidx ${args[0]} ended with ${signal ?? status}`);
}

/** @param {string} path */
function forShell(path) {
  const near = relative(".", path);
  const shown = near.startsWith("..") || !near.includes("/") ? path : near;
  return /^[\w./-]+$/.test(shown) ? shown : `'${shown.replaceAll("'", "'\\''")}'`;
}

function showHowToGoOn() {
  const unset = DATABASE_VARIABLES.filter((name) => name in process.env).map((name) => `-u ${name} `);
  const command = `${unset.length ? "env " : ""}${unset.join("")}${forShell(BINARY)}`;
  console.log(`
The rows are kept. To query them in psql:
  ${command} sql --data-dir ${forShell(DATA_DIR)}
To index a real chain:
  ${forShell(BINARY)} --from latest-100 --to latest --rpc URL`);
}

// Otherwise a second demo would find every block stored, and have nothing to show.
async function forgetEarlierDemo() {
  if (!existsSync(DATA_DIR)) return;
  await ethidx(["sql", "--stop"], "ignore").catch(() => {}); // A demo that was cut short left no cluster.
  rmSync(DATA_DIR, { recursive: true });
}

/** @returns {Promise<import("./market.mjs").Market>} */
async function indexNewChain() {
  const chain = await Anvil.start();
  try {
    console.log("Deploying two tokens, an exchange and an NFT on a local Anvil chain, and trading on them.");
    const market = await playMarket(chain);
    await forgetEarlierDemo();
    console.log(`Indexing its ${chain.head} blocks, with no ABI.\n`);
    await ethidx(["--from", "1", "--to", String(chain.head), "--rpc", chain.url, "--fourbyte", "off", "--explorer", "off"]);
    return market;
  } finally {
    chain.stop();
  }
}

try {
  for (const { title, sql } of queriesAbout(await indexNewChain())) {
    console.log(`\n-- ${title}\n${sql};\n`);
    await ethidx(["sql", sql]);
  }
  showHowToGoOn();
} catch (error) {
  console.error(`demo: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}
