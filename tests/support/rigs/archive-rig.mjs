// A chain with a block an hour, and the same few columns from its logs, the database and an archive.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { askDuck } from "../lake.mjs";
import { rangesIn } from "../stored-state.mjs";
import { transfers } from "./pool-rig.mjs";
import { setUp, tokenChain } from "./rig.mjs";

const HOUR = 3600;
const COLUMNS = "block_number::int, log_index::int, block_hash, topic_1";
const spelled = (rows) => rows.map((row) => Object.values(row).join()).sort();
export const logsOf = (chain, from, to) =>
  spelled(chain.logsBetween(from, to).map((log) => [Number(log.blockNumber), Number(log.logIndex), log.blockHash, log.topics[1]]));
export const archived = async (lake) => spelled(await askDuck(`select ${COLUMNS} from '${lake}/events/*/*.parquet'`));
export const stored = async (db) => spelled(await db.query(`select ${COLUMNS} from events`));
export const filesIn = (lake, chain) => readdirSync(join(lake, `events/chain_id=${chain.chainId}`)).filter((name) => name.endsWith(".parquet"));

/** A block an hour. Block 200, the head, is half an hour old, so that 100 and those before it are over 100 hours old. */
export const hourlyChain = (options) =>
  tokenChain({ logs: (number) => transfers(number % 7 && 1 + (number % 3), number), finality: 10, blockSeconds: HOUR, genesisTime: Math.floor(Date.now() / 1000 - 200.5 * HOUR), ...options });

export async function setUpHourly(t, options) {
  const rig = await setUp(t, { chain: hourlyChain(), ...options });
  return { ...rig, lake: join(rig.folder.path, "lake"), covered: () => rangesIn(rig.db, "coverage") };
}
