// A view's name as an --event, in a run and in an export.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Chain } from "../../support/mocks/chain.mjs";
import { APPROVAL, eventLog, HOLDERS, TOKENS, TRANSFER } from "../../support/mocks/logs.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { viewsIn } from "../../support/views.mjs";

const NFT_TRANSFER = "Transfer(address indexed from, address indexed to, uint256 indexed tokenId)";
const [GOLD, SILVER, NFT] = TOKENS;
const EVENTS = [[GOLD, TRANSFER], [SILVER, TRANSFER], [NFT, NFT_TRANSFER], [GOLD, APPROVAL]];
const logs = new Map(EVENTS.map(([token, event], index) => [index + 1, [eventLog(token, event, [HOLDERS[0], HOLDERS[1], 9])]]));

test("export by a view's name gives that view's rows", async (t) => {
  const { folder, index, succeed } = await setUp(t, { chain: new Chain({ logs, bodies: true }) });
  await index(1, 5, "--tasks", "events,transactions");
  await index(1, 5, "--address", GOLD, "--abi", folder.write("gold.txt", TRANSFER));
  async function blocksOf(...flags) {
    const { stdout } = await succeed(["export", "--format", "jsonl", ...flags]);
    return stdout.split("\n").slice(0, -1).map((line) => JSON.parse(line).block_number);
  }
  assert.deepEqual(await blocksOf("--event", "Transfer"), [1, 2, 3]);
  assert.deepEqual(await blocksOf("--event", "erc20_transfer"), [1, 2]);
  assert.deepEqual(await blocksOf("--event", "gold_transfer"), [1]);
  assert.deepEqual(await blocksOf("--event", "erc721_transfer", "--event", "Approval"), [3, 4]);
  assert.deepEqual(await blocksOf("--event", "erc721_approval"), []);
  assert.deepEqual(await blocksOf("--event", "erc20_transfer", "--address", SILVER), [2]);
  assert.deepEqual(await blocksOf("--event", "erc721_transfer", "--tasks", "transactions"), [3]);
});

test("a view that a run's --event names exists with no rows", async (t) => {
  const { db, index } = await setUp(t, { chain: new Chain({ logs }) });
  await index(1, 5, "--event", "uniswap_v2_swap", "--event", "uniswap_v3_swap");
  assert.deepEqual(await viewsIn(db), ["uniswap_v2_swap", "uniswap_v3_swap"]);
  await index(6, 9, "--event", "Transfer");
  assert.deepEqual(await db.query("table decoded.erc20_transfer"), []);
});
