// Recorded blocks and signature lists. They lie beside the repository and are no part of it.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { Chain } from "./mocks/chain.mjs";

const DATA = fileURLToPath(new URL("../../../shared/data/", import.meta.url));
const BLOCKS_AFTER_RECORDING = 1000;

/** Options for a test that reads the recordings, so that it is reported as skipped without them. */
export const NEEDS_RECORDINGS = { skip: !existsSync(DATA) && "../shared/data is not there" };

/** The folders of "blocks". */
export const RECORDED_CHAINS =
  "ethereum polygon optimism base arbitrum arbitrum-sepolia base-goerli degen mode".split(" ");

const unzipped = (path) => gunzipSync(readFileSync(join(DATA, path))).toString();

export const recordedLines = (path) => unzipped(path).trim().split("\n");
export const recordedText = unzipped;
export const recordedFolders = (path) => readdirSync(join(DATA, path));
export const recordedJson = (path) => JSON.parse(readFileSync(join(DATA, path), "utf8"));

/** It has `traces` if the file does. */
export function readBlock(path) {
  const { chainId, block, receipts, logs, traces } = JSON.parse(unzipped(path));
  const transactions = block.transactions?.map((transaction) => transaction.hash ?? transaction);
  return {
    chainId: Number(chainId),
    number: Number(block.number),
    header: { ...block, transactions },
    transactions: block.transactions?.every(({ hash }) => hash) ? block.transactions : undefined,
    receipts,
    traces,
    logs: logs ?? receipts.flatMap((receipt) => receipt.logs),
  };
}

/** The blocks of a folder such as "blocks/ethereum", in order. */
export function recordedBlocks(folder) {
  return readdirSync(join(DATA, folder))
    .filter((name) => name.endsWith(".json.gz"))
    .map((name) => readBlock(join(folder, name)))
    .sort((a, b) => a.number - b.number);
}

/** The blocks at their real numbers, all final. Made-up empty blocks fill the other heights. */
export function recordedChain(blocks) {
  const chain = new Chain({
    chainId: blocks[0].chainId,
    head: blocks.at(-1).number + BLOCKS_AFTER_RECORDING,
    sparse: true,
    given: blocks,
    logs: new Map(blocks.map((block) => [block.number, block.logs])),
    blockSeconds: 1,
  });
  return Object.assign(chain, { lacksReceipts: !blocks[0].receipts });
}

/** [from, to] of each run of consecutive blocks. */
export function consecutiveRanges(blocks) {
  const ranges = [];
  for (const { number } of blocks) {
    if (ranges.at(-1)?.[1] === number - 1) ranges.at(-1)[1] = number;
    else ranges.push([number, number]);
  }
  return ranges;
}
