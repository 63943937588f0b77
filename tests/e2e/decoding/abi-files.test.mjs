import assert from "node:assert/strict";
import { test } from "node:test";
import { fragmentOf, TOKENS, TRANSFER } from "../../support/mocks/logs.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { assertDecoded, assertUndecoded, farmChain, PLANTED, WATERED } from "../../support/unlisted-events.mjs";

const chain = farmChain();
const abi = [
  { type: "constructor", inputs: [] },
  { type: "function", name: "plant", inputs: [], outputs: [], stateMutability: "nonpayable" },
  JSON.parse(fragmentOf(PLANTED).format("json")),
];

const FORMATS = {
  "solc --abi": abi,
  "solc --combined-json": { contracts: { "Farm.sol:Farm": { abi } }, version: "0.8.24" },
  "solc --standard-json": { contracts: { "Farm.sol": { Farm: { abi } } }, sources: {} },
  Foundry: { abi, bytecode: { object: "0x" }, methodIdentifiers: {} },
  Hardhat: { _format: "hh-sol-artifact-1", contractName: "Farm", abi, bytecode: "0x" },
  Etherscan: { status: "1", message: "OK", result: JSON.stringify(abi) },
};
const FILES = [
  ...Object.entries(FORMATS).map(([tool, json]) => [
    `what ${tool} writes`,
    "farm.json",
    JSON.stringify(json),
  ]),
  ["declarations as text", "farm.txt", `event ${PLANTED};\n`],
];

for (const [what, name, content] of FILES) {
  test(`--abi takes ${what}, and does not narrow the run`, async (t) => {
    const rig = await setUp(t, { chain });
    await rig.index(1, 10, "--abi", rig.folder.write(name, content));
    await rig.assertStored(1, 10);
    await assertDecoded(rig, PLANTED, /^abi$/);
    await assertUndecoded(rig, WATERED);
  });
}

test("an ABI beats the library, on the stream's addresses only", async (t) => {
  const { db, folder, index } = await setUp(t);
  await index(1, 40, "--address", TOKENS[0], "--abi", folder.write("token.txt", TRANSFER));
  await index(1, 80);
  const decodings = (condition) =>
    db.column(`select distinct decoding from events where event_name = 'Transfer' and ${condition}`);
  assert.deepEqual(await decodings(`contract_address = '${TOKENS[0]}'`), ["abi"]);
  assert.deepEqual(await decodings(`contract_address <> '${TOKENS[0]}'`), ["known"]);
});

test("a changed file supersedes the older of its name", async (t) => {
  const rig = await setUp(t, { chain });
  const mistaken = "TurnipPlanted(address farmer, uint256 indexed seeds)";
  await rig.index(1, 10, "--abi", rig.folder.write("farm.txt", mistaken));
  await assert.rejects(assertDecoded(rig, PLANTED, /^abi$/));
  await rig.index(11, 20, "--abi", rig.folder.write("farm.txt", PLANTED));
  await rig.succeed(["redecode"]);
  await assertDecoded(rig, PLANTED, /^abi$/);
});
