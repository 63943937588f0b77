// The built-in erc20 against a real token.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ZeroAddress } from "ethers";
import { Anvil } from "../../../demo/anvil.mjs";
import { compile } from "../../../demo/solidity.mjs";
import { Chain } from "../../support/mocks/chain.mjs";
import { assertStatus, REPOSITORY } from "../../support/ethidx.mjs";
import { setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { projected, storedBalances } from "../../support/projections.mjs";
import { seededRandom } from "../../support/random.mjs";

const SEED = process.env.FOLLOW_SEED ?? 1;
const ROUNDS = Number(process.env.FOLLOW_ROUNDS ?? 8);
const SUPPLY = 2n ** 256n - 1n;

const { Token } = compile({ "Token.sol": readFileSync(join(REPOSITORY, "demo/contracts/Token.sol"), "utf8") });

test(`erc20 equals balanceOf and a rebuild, after reorgs and kill -9 (seed ${SEED})`, async (t) => {
  const anvil = await Anvil.start();
  t.after(anvil.stop);
  const accounts = (await anvil.rpc("eth_accounts")).slice(0, 5);
  await anvil.mine();
  const token = await anvil.deploy(accounts[0], Token, "TKN", SUPPLY);
  const rig = await setUpFollower(t, { chain: new Chain({ chainId: 31337 }) });
  const flags = ["--rpc", anvil.url, "--address", token.address, "--projection", "erc20"];
  const random = seededRandom(SEED, "erc20");

  async function balanceOf(holder) {
    const data = token.abi.encodeFunctionData("balanceOf", [holder]);
    return BigInt(await anvil.rpc("eth_call", { to: token.address, data }, "latest"));
  }
  async function trade(blocks) {
    for (let i = 0; i < blocks; i++) {
      for (const from of accounts.filter((_, index) => index === 0 || random.below(2))) {
        const value = ((await balanceOf(from)) / 2_000_000n) * BigInt(random.below(1e6));
        await anvil.send(from, token, "transfer", random.pick(accounts), value);
      }
      await anvil.mine();
    }
  }
  async function reorg() {
    const depth = 1 + random.below(Math.min(4, anvil.head - 3));
    await anvil.rpc("anvil_rollback", depth);
    anvil.head -= depth;
    await trade(1 + random.below(depth + 1));
  }
  async function settled() {
    const truth = { [ZeroAddress]: -SUPPLY };
    for (const holder of accounts) truth[holder] = await balanceOf(holder);
    await rig.eventually(async () => {
      const stored = await storedBalances(rig.db);
      for (const [holder, balance] of Object.entries(truth))
        assert.equal(stored[`${token.address} ${holder}`] ?? "0", String(balance));
    });
    await projected(rig, "erc20", anvil.head);
  }

  await trade(8);
  const late = assertStatus(await rig.run(["--from", 3, "--to", 5, ...flags]), 2);
  assert.match(late.stderr, new RegExp(`starts at block 3, after ${token.address} was deployed.*--partial`));

  let run = rig.follow("--from", 2, ...flags);
  for (let round = 0; round < ROUNDS; round++) {
    if (round % 2) await settled();
    await reorg();
    await sleep(random.below(400));
    await rig.kill(run);
    if (random.below(2)) await reorg();
    run = rig.follow("--from", 2, ...flags);
  }
  await settled();
  assert.doesNotMatch(run.stderr, /older/);
  await rig.stop(run);
  assert.ok((await rig.changes()).length >= ROUNDS / 2);
  const followed = await storedBalances(rig.db);
  assertStatus(await rig.run(["rebuild", "erc20"]), 0);
  assert.deepEqual(await storedBalances(rig.db), followed);
});
