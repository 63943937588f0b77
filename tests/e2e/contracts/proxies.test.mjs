// Each kind of proxy, whose two implementations give one event different layouts.
import assert from "node:assert/strict";
import { dirname } from "node:path";
import { describe, test } from "node:test";
import { id } from "ethers";
import { noSuchMethod } from "../../support/mocks/honest-answers.mjs";
import { madeUpAddress } from "../../support/random.mjs";
import { compileFiles, heightRead, pruned, setUpAnvil } from "../../support/rigs/anvil-rig.mjs";

const artifacts = compileFiles("tests/e2e/contracts/Proxies.sol");
const cloneOf = (target) => `0x363d3d373d3d3d363d73${target.slice(2)}5af43d82803e903d91602b57fd5bf3`;

async function setUpVaults(t) {
  const rig = await setUpAnvil(t);
  const [one, two] = [await rig.deploy(artifacts.VaultOne), await rig.deploy(artifacts.VaultTwo)];
  one.verify("VaultOne");
  two.verify("VaultTwo");
  const stash = (proxy) => rig.send(rig.at(proxy.address, artifacts.VaultOne), "stash", 7, 1000);
  async function stashInBlocks(proxy, blocks) {
    for (let i = 0; i < blocks; i++) await stash(proxy).then(() => rig.mine(1));
  }
  /** Asserts that this many logs have the right values, by an explorer's ABI, and that there are no others. */
  const assertRight = async (count) =>
    assert.deepEqual(await rig.rows("select decoding, param_1, count(*)::int from events where event_signature = $1 group by 1, 2", [id("Stashed(uint256,uint256)")]), [["verified", "7", count]]);
  return { ...rig, one, two, stash, stashInBlocks, assertRight };
}

async function eip1967(rig) {
  const proxy = await rig.deploy(artifacts.ERC1967Proxy, rig.one.address, rig.one.abi.encodeFunctionData("start"));
  return { ...proxy, upgrade: (to) => rig.send(rig.at(proxy.address, artifacts.VaultOne), "upgradeToAndCall", to.address, "0x") };
}

const pointed = (artifact, ...args) => async (rig) => {
  const proxy = await rig.deploy(artifact, ...args, rig.one.address);
  return { ...proxy, upgrade: (to) => rig.send(proxy, "point", to.address) };
};

const KINDS = {
  eip1967,
  async beacon(rig) {
    const beacon = await rig.deploy(artifacts.UpgradeableBeacon, rig.one.address, rig.accounts[0]);
    return { ...(await rig.deploy(artifacts.BeaconProxy, beacon.address, "0x")), upgrade: (to) => rig.send(beacon, "upgradeTo", to.address) };
  },
  eip1822: pointed(artifacts.SlotProxy, id("PROXIABLE")),
  zeppelin: pointed(artifacts.SlotProxy, id("org.zeppelinos.proxy.implementation")),
  safe: pointed(artifacts.SafeLike),
  diamond: pointed(artifacts.Diamond),
  async eip7702(rig) {
    const address = madeUpAddress("delegating");
    const upgrade = (to) => rig.anvil.rpc("anvil_setCode", address, "0xef0100" + to.address.slice(2));
    await upgrade(rig.one);
    return { address, upgrade };
  },
};

describe("proxies", { concurrency: 3 }, () => {
  for (const [kind, make] of Object.entries(KINDS)) {
    test(`${kind}: each implementation decodes its own blocks, though the stream leaves out the upgrades`, async (t) => {
      const rig = await setUpVaults(t);
      const proxy = await make(rig);
      await rig.stashInBlocks(proxy, 9);
      await rig.mine(1);
      await proxy.upgrade(rig.two);
      await rig.mine(2);
      await rig.stashInBlocks(proxy, 4);
      await rig.index("--from", 1, "--address", proxy.address, "--event", "Stashed(uint256,uint256)");
      await rig.assertRight(13);
      assert.deepEqual(await rig.rows("select proxy_kind from seen_contracts where address = $1", [proxy.address]), [[kind]]);
      assert.deepEqual(await rig.rows("select count(*)::int from decoded.vault_one_stashed where amount = 1000"), [[9]]);
    });
  }

  test("eip1167: a clone of a clone has the ABI of the last target, and a circle of clones ends", async (t) => {
    const rig = await setUpVaults(t);
    const [outer, inner, circle] = ["outer", "inner", "circle"].map((name) => ({ address: madeUpAddress(name) }));
    for (const [clone, target] of [[outer, inner], [inner, rig.two], [circle, circle]]) await rig.anvil.rpc("anvil_setCode", clone.address, cloneOf(target.address));
    await rig.stashInBlocks(outer, 2);
    await rig.index("--from", 1, "--address", outer.address, "--address", circle.address);
    await rig.assertRight(2);
  });

  for (const kind of ["eip1967", "diamond"]) {
    test(`${kind}: an announcement divides the logs of its own block`, async (t) => {
      const rig = await setUpVaults(t);
      const proxy = await KINDS[kind](rig);
      await rig.stash(proxy);
      await proxy.upgrade(rig.two);
      await rig.stashInBlocks(proxy, 2);
      await rig.index("--address", proxy.address);
      await rig.assertRight(3);
    });
  }

  async function upgradedOnce(t, kind) {
    const rig = await setUpVaults(t);
    const proxy = await KINDS[kind](rig);
    await rig.stashInBlocks(proxy, 3);
    await proxy.upgrade(rig.two);
    await rig.mine(1);
    await rig.stashInBlocks(proxy, 2);
    return { ...rig, proxy };
  }

  test("a projection's file gets only the logs of the implementation that has its layout", async (t) => {
    const rig = await upgradedOnce(t, "eip1967");
    const folder = dirname(rig.folder.write("stashes/tables.sql", "create table stashes (block bigint, version int, account numeric, primary key (block, version));"));
    for (const [version, parameters] of [[1, "uint256 indexed account, uint256 amount"], [2, "uint256 account, uint256 indexed amount"]])
      rig.folder.write(`stashes/v${version}.sql`, `-- event: Stashed(${parameters})\ninsert into stashes values (event.block_number, ${version}, event.account);`);
    await rig.index("--from", 1, "--address", rig.proxy.address, "--projection", folder);
    assert.deepEqual(await rig.rows("select version, account, count(*)::int from stashes group by 1, 2 order by 1"), [[1, "7", 3], [2, "7", 2]]);
  });

  test("without old state, a beacon's earlier logs are only guessed, until an archive node tells", async (t) => {
    const rig = await upgradedOnce(t, "beacon");
    rig.front.respond = pruned(rig.anvil.head - 2);
    await rig.index("--from", 1, "--address", rig.proxy.address);
    assert.deepEqual(await rig.rows("select decoding from events where event_name = 'Stashed' and param_1 <> '7'"), Array(3).fill(["guessed"]));
    rig.front.respond = (_, honest) => honest();
    await rig.index("--from", 1, "--address", rig.proxy.address);
    await rig.assertRight(5);
  });

  test("in the block of an upgrade that nothing announces, a log that both versions fit is only guessed", async (t) => {
    const rig = await setUpVaults(t);
    const proxy = await KINDS.zeppelin(rig);
    await rig.stashInBlocks(proxy, 1);
    await proxy.upgrade(rig.two);
    await rig.stashInBlocks(proxy, 2);
    await rig.index("--address", proxy.address);
    assert.deepEqual(await rig.rows("select decoding from events order by block_number"), [["verified"], ["guessed"], ["verified"]]);
  });

  const LACKS = {
    "has only recent state": (rig) => pruned(rig.anvil.head - 1),
    "reads no state at all": () => async (call, honest, anvil) => ((await heightRead(call, anvil)) === undefined ? honest() : noSuchMethod(call.method)),
  };
  for (const [lack, respond] of Object.entries(LACKS)) {
    test(`where the endpoint ${lack}, the announcements give the history`, async (t) => {
      const rig = await setUpVaults(t);
      const proxy = await eip1967(rig);
      proxy.verify("ERC1967Proxy", { implementation: rig.one.address });
      for (const next of [rig.two, rig.one]) {
        await rig.stashInBlocks(proxy, 3);
        await proxy.upgrade(next);
      }
      await rig.stashInBlocks(proxy, 4);
      rig.front.respond = respond(rig);
      await rig.index("--from", 1, "--address", proxy.address);
      await rig.assertRight(10);
    });
  }

  for (const kind of ["eip1967", "beacon"]) {
    test(`${kind}: a follower notices an upgrade, and a reorg that takes it back`, async (t) => {
      const rig = await setUpVaults(t);
      const proxy = await KINDS[kind](rig);
      await rig.stashInBlocks(proxy, 2);
      rig.begin("--address", proxy.address);
      await rig.eventually(() => rig.assertRight(2));
      await proxy.upgrade(rig.two);
      await rig.mine(1);
      await rig.transact(rig.at(proxy.address, artifacts.VaultTwo), "sweep");
      await rig.stashInBlocks(proxy, 1);
      await rig.eventually(() => rig.assertRight(3));
      await rig.eventually(async () => assert.deepEqual(await rig.rows("select note from decoded.vault_two_swept"), [["done"]]));
      await rig.rollBack(3);
      await rig.stashInBlocks(proxy, 4);
      await rig.eventually(() => rig.assertRight(6));
    });
  }
});
