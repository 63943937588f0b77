// A real node and a real compiler.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { id } from "ethers";
import { Anvil } from "../../../demo/anvil.mjs";
import { compile } from "../../../demo/solidity.mjs";
import { assertEventsEqual, decodedEvents } from "../../support/events-table.mjs";
import { decode } from "../../support/oracle.mjs";
import { setUp } from "../../support/rigs/rig.mjs";

const WIDE = Array.from({ length: 23 }, (_, i) => i + 1);
const SOURCE = `
  pragma solidity ^0.8.24;
  contract Emitter {
    struct Leg { address token; uint128[] amounts; }
    struct Order { string label; Leg[] legs; bool open; }

    event Transfer(address indexed from, address indexed to, uint256 value);
    event Placed(uint256 indexed id, Order order);
    event Said(string indexed subject, string text, int64 mood);
    event Wide(${WIDE.map((n) => `uint16 p${n}`)});
    event Hidden(address indexed a, uint indexed b, bytes32 indexed c, bool indexed d, bytes e) anonymous;
    event Bare(uint256 value) anonymous;

    function emitAll(Order calldata order) external {
      emit Transfer(msg.sender, address(this), 1e30);
      emit Placed(7, order);
      emit Said("weather", "before\\x00after", -5);
      emit Wide(${WIDE});
      emit Hidden(msg.sender, 9, keccak256("b"), true, hex"00ff");
      emit Bare(42);
    }
  }`;
const NAMES = ["Transfer", "Placed", "Said", "Wide", "Hidden", "Bare"];

describe("contracts on Anvil", () => {
  let anvil, artifact, emitter, sender, logs;

  before(async () => {
    artifact = compile({ "Emitter.sol": SOURCE }, { viaIR: true }).Emitter;
    anvil = await Anvil.start();
    [sender] = await anvil.rpc("eth_accounts");
    emitter = await anvil.deploy(sender, artifact);
    await anvil.send(sender, emitter, "emitAll", [
      'say "hi"',
      [
        [sender, [1, 2]],
        [emitter.address, []],
      ],
      true,
    ]);
    const [receipt] = await anvil.mine();
    await anvil.mine();
    const { timestamp } = await anvil.rpc("eth_getBlockByHash", receipt.blockHash, false);
    logs = receipt.logs.map((log) => ({ ...log, blockTimestamp: timestamp }));
  });
  after(() => anvil?.stop());

  async function indexAnvil({ db, index }, ...flags) {
    await index(0, "latest", "--rpc", anvil.url, ...flags);
    await assertEventsEqual(db, 31337, logs);
    return decodedEvents(db);
  }
  const byEthers = (name) => decode(emitter.abi.getEvent(name), logs[NAMES.indexOf(name)]);
  const outline = (rows) => rows.map((row) => [row.event_name, row.decoding]);

  test("with the compiler's ABI every event is decoded, anonymous ones too", async (t) => {
    const rig = await setUp(t);
    const abi = rig.folder.write("emitter.json", JSON.stringify(artifact.abi));
    const rows = await indexAnvil(rig, "--abi", abi, "--address", emitter.address);

    assert.deepEqual(
      outline(rows),
      NAMES.map((name) => [name, "abi"]),
    );
    assert.deepEqual(
      rows.map((row) => row.params),
      NAMES.map(byEthers),
    );
    const [, placed, said, wide] = rows;
    const legs = `[["${sender}",["1","2"]],["${emitter.address}",[]]]`;
    assert.deepEqual(placed.params, ["7", `["say \\"hi\\"",${legs},true]`]);
    assert.deepEqual(said.params, [id("weather"), "before\ufffdafter", "-5"]);
    assert.deepEqual(wide.params, WIDE.map(String));
    const extra = await rig.db.column("select extra_params from events where extra_params is not null");
    assert.deepEqual(extra, [["21", "22", "23"]]);
  });

  test("an ABI without an address leaves anonymous events raw", async (t) => {
    const rig = await setUp(t);
    const rows = await indexAnvil(
      rig,
      "--abi",
      rig.folder.write("emitter.json", JSON.stringify(artifact.abi)),
    );
    assert.deepEqual(
      rows.map((row) => row.decoding),
      ["abi", "abi", "abi", "abi", "none", "none"],
    );
  });

  test("with no ABI the library and 4byte decode all but the anonymous events", async (t) => {
    const bare = ["Placed", "Said", "Wide"];
    const signatures = bare.map((name) => emitter.abi.getEvent(name).format("sighash"));
    const rows = await indexAnvil(await setUp(t, { signatures }));

    assert.deepEqual(
      rows.map((row) => row.event_name),
      ["Transfer", ...bare, null, null],
    );
    assert.deepEqual(
      rows.map((row) => row.params),
      [...["Transfer", ...bare].map(byEthers), [], []],
    );
    assert.equal(rows[0].decoding, "known");
    assert.equal(rows[3].decoding, "inferred");
  });

  test("with no ABI and no 4byte the unknown events are stored raw", async (t) => {
    const rows = await indexAnvil(await setUp(t), "--fourbyte", "off");
    assert.deepEqual(outline(rows), [["Transfer", "known"], ...Array(5).fill([null, "none"])]);
  });
});
