import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { id, Interface } from "ethers";
import { assertStatus } from "../../support/ethidx.mjs";
import { startFourByte } from "../../support/mocks/fourbyte.mjs";
import { madeUpAddress } from "../../support/random.mjs";
import { compileFiles, setUpAnvil } from "../../support/rigs/anvil-rig.mjs";

const { Actor } = compileFiles("tests/e2e/traces/Actor.sol");
const TARGET = madeUpAddress("target");
const TASKS = ["--from", 0, "--tasks", "transactions,traces"];
const selectorOf = (signature) => id(signature).slice(0, 10);
const encode = (signature, ...args) => new Interface([`function ${signature}`]).encodeFunctionData(signature.split("(")[0], args);

async function setUpCalls(t, ...inputs) {
  const [rig, fourByte] = [await setUpAnvil(t), await startFourByte()];
  t.after(fourByte.close);
  for (const data of inputs) await rig.anvil.rpc("eth_sendTransaction", { from: rig.accounts[0], to: TARGET, data, gas: "0x100000" });
  await rig.mine(1);
  async function decoded() {
    const rows = await rig.rows("select method, arguments from transactions order by block_number, transaction_index");
    assert.deepEqual(await rig.rows("select method, arguments from transaction_traces where trace_index = 0 order by block_number, transaction_index"), rows);
    return rows;
  }
  return { ...rig, fourByte, decoded };
}

describe("decoded calls", { concurrency: 2 }, () => {
  test("the built-in list decodes an input only if it is the exact encoding", async (t) => {
    const transfer = encode("transfer(address,uint256)", TARGET, 2n ** 255n);
    const dirty = transfer.slice(0, 10) + "ff" + transfer.slice(12);
    const rig = await setUpCalls(t, transfer, transfer + "00".repeat(32), transfer + "01", dirty, transfer.slice(0, -64), "0x", selectorOf("deposit()"));
    await rig.index(TASKS);
    assert.deepEqual(await rig.decoded(), [["transfer", { to: TARGET, value: (2n ** 255n).toString() }], ...Array(5).fill([null, null]), ["deposit", {}]]);
  });

  test("of 4byte's signatures the one that fits counts, and of two that fit neither", async (t) => {
    // Each pair shares a selector.
    const [burn, collate] = ["burn(uint256)", "collate_propagate_storage(bytes16)"];
    const plant = "plant(string,(bool,uint8)[])";
    const rig = await setUpCalls(t, encode(plant, "a\u0000'\"é", [[true, 7]]), encode(burn, 5), encode(collate, "0x" + "ab".repeat(16)), encode(burn, 2n ** 255n + 1n), encode("nobody()"));
    rig.fourByte.functions.set(selectorOf(burn), [collate, burn, "forged(uint256)"]).set(selectorOf(plant), [plant]);
    await rig.index(TASKS, "--fourbyte", rig.fourByte.url, "--library", "off");
    assert.deepEqual(await rig.decoded(), [
      ["plant", { param_1: "a\ufffd'\"é", param_2: [[true, "7"]] }],
      ["burn", { param_1: "5" }],
      [null, null],
      ["burn", { param_1: (2n ** 255n + 1n).toString() }],
      [null, null],
    ]);
    await rig.index(TASKS, "--fourbyte", rig.fourByte.url, "--library", "off");
    assert.deepEqual(rig.fourByte.selectorsAsked.sort(), [burn, plant, "nobody()"].map(selectorOf).sort());
  });

  test("a 4byte that is down holds up nothing, and redecode asks again", async (t) => {
    const rig = await setUpCalls(t, encode("plant(bool)", true));
    rig.fourByte.functions.set(selectorOf("plant(bool)"), ["plant(bool)"]);
    rig.fourByte.down = true;
    assert.match((await rig.index(TASKS, "--fourbyte", rig.fourByte.url)).stderr, /1 signature could not be looked up/);
    assert.deepEqual(await rig.decoded(), [[null, null]]);
    rig.fourByte.down = false;
    assert.match(assertStatus(await rig.run(["redecode", "--fourbyte", rig.fourByte.url]), 0).stdout, /2 rows changed/);
    assert.deepEqual(await rig.decoded(), [["plant", { param_1: true }]]);
  });

  const json = JSON.stringify([{ type: "function", name: "plant", inputs: [{ name: "tree", type: "tuple", components: [{ name: "kind", type: "string" }] }] }]);
  const files = {
    "Garden.json": json,
    "garden.ts": `export const abi = ${json.replaceAll(/"(\w+)":/g, "$1: ")} as const;`,
    "garden.txt": "struct Tree { string kind; }\nfunction plant(Tree calldata tree)\n  external payable returns (uint256);\n",
  };
  for (const [name, content] of Object.entries(files)) {
    test(`${name}, which has no event, decodes stored calls and new ones`, async (t) => {
      const rig = await setUpCalls(t, encode("plant((string))", ["oak"]));
      await rig.index(TASKS);
      assertStatus(await rig.run(["redecode", "--abi", rig.folder.write(name, content)]), 0);
      await rig.anvil.rpc("eth_sendTransaction", { from: rig.accounts[0], to: TARGET, data: encode("plant((string))", ["ash"]) });
      await rig.mine(1);
      await rig.index(TASKS);
      assert.deepEqual(await rig.decoded(), [["plant", { tree: ["oak"] }], ["plant", { tree: ["ash"] }]]);
      assert.match(assertStatus(await rig.attempt("--from", 0, "--abi", rig.folder.write(name, content)), 2).stderr, /declares no event/);
    });
  }

  test("the user's names come before the built-in ones", async (t) => {
    const rig = await setUpCalls(t, encode("transfer(address,uint256)", TARGET, 1));
    await rig.index(TASKS);
    await rig.index(TASKS, "--abi", rig.folder.write("Dai.txt", "function transfer(address dst, uint wad)"));
    assert.deepEqual(await rig.decoded(), [["transfer", { dst: TARGET, wad: "1" }]]);
  });

  test("an explorer's ABI decodes the calls to its contract, and never a creation", async (t) => {
    const rig = await setUpCalls(t);
    const actor = await rig.deploy(Actor, false);
    actor.verify("Actor");
    await rig.transact(actor, "act", 1n << 32n, [], 3);
    await rig.index("--address", actor.address, "--tasks", "events,transactions,traces");
    assert.deepEqual(await rig.decoded(), [["act", { seed: (1n << 32n).toString(), others: [], depth: "3" }]]);
  });
});
