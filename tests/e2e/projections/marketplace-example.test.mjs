// conf/marketplaces.toml, with nodes on loopback for its endpoints.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { ZeroAddress } from "ethers";
import { AptosChain } from "../../support/mocks/aptos-chain.mjs";
import { startAptosNode } from "../../support/mocks/aptos-node.mjs";
import { setUpFleet } from "../../support/rigs/broker-rig.mjs";
import { Chain } from "../../support/mocks/chain.mjs";
import { REPOSITORY } from "../../support/ethidx.mjs";
import { FROM_CONFIG, setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { eventLog, word } from "../../support/mocks/logs.mjs";
import { ANN, ART, BEN, marketLines, ORDER_FULFILLED } from "../../support/marketplace.mjs";

const EXAMPLE = readFileSync(join(REPOSITORY, "conf/marketplaces.toml"), "utf8");
const WAPAL = "0x584b50b999c78ade62f8359c91b5165ff390338d45f8e55969a04e65d76258c9";
const HOLDER = "0x71f7c94805c33d32a7f9560c95f02e9d3b5bc49884a883916f03abe6da11ac08";
const SEAPORT = "0x0000000000000068f116a894984e2db1123eb395";

const seaportSale = (price) =>
  eventLog(SEAPORT, ORDER_FULFILLED, [
    word(price),
    ANN,
    ZeroAddress,
    BEN,
    [[2, ART, 7, 1]],
    [[0, ZeroAddress, 0, price, ANN]],
  ]);
const bscChain = () =>
  new Chain({
    chainId: 56,
    head: 1040,
    finality: 10,
    sparse: true,
    logs: new Map([
      [500, [seaportSale(1)]],
      [1041, [seaportSale(2)]],
    ]),
  });

/** `emit("TokenOfferPlaced", id)` adds a transaction. */
function wapalChain() {
  const chain = new AptosChain();
  const handles = {};
  for (const kind of ["Listing", "TokenOffer", "CollectionOffer"]) {
    for (const name of ["Placed", "Filled", "Canceled"].map((action) => kind + action)) {
      const field = `${name.replace(/\B[A-Z]/g, "_$&").toLowerCase()}_events`;
      handles[name] = chain.handle({
        account: HOLDER,
        struct: `${WAPAL}::events::EventsV1`,
        field,
        type: `${WAPAL}::events::${name}Event`,
      });
    }
  }
  const token = { collection: { vec: [{ inner: "0xc" }] }, token: { vec: [{ inner: "0x7" }] } };
  const terms = { seller: "0xa", purchaser: "0xb", token_metadata: token, collection_metadata: token };
  function emit(name, id) {
    const ids = { listing: `0x${id}`, token_offer: `0x${id}`, collection_offer: `0x${id}` };
    const amounts = { price: String(id), token_amount: "2", remaining_token_amount: "1" };
    return chain.add([handles[name].event({ ...ids, ...terms, ...amounts })], { version: chain.head + 1000 });
  }
  return { chain, emit };
}

async function assertExampleRuns(t, rig, start) {
  const { chain, emit } = wapalChain();
  emit("ListingPlaced", 3);
  const oldest = chain.advance(10);
  for (const [name, id] of [
    ["ListingFilled", 3],
    ["ListingPlaced", 4],
    ["ListingPlaced", 5],
    ["TokenOfferPlaced", 6],
  ])
    emit(name, id);
  for (const name of ["Placed", "Filled", "Canceled"]) emit(`CollectionOffer${name}`, 7);
  const aptos = await startAptosNode(chain, { oldest });
  t.after(aptos.close);
  // Built upwards, so that the blocks near the head link.
  for (let number = rig.chain.head - 50; number <= rig.chain.head; number++) rig.chain.at(number);

  const urls = [aptos.url, rig.node.url];
  start(["--config", rig.writeConfig(EXAMPLE.replace(/^rpc = .*/gm, () => `rpc = ["${urls.shift()}"]`))]);
  const shows = (expected) =>
    rig.eventually(async () => {
      const lines = async (table) =>
        (await marketLines(rig.db, table, `market, price${table === "sales" ? "" : ", status"}`)).sort();
      assert.deepEqual([await lines("orders"), await lines("offers"), await lines("sales")], expected);
    });
  await shows([
    ["wapal 3 sold", "wapal 4 listing", "wapal 5 listing"],
    ["wapal 6 created", "wapal 7 canceled"],
    ["seaport 1", "wapal 3", "wapal 7"],
  ]);

  for (const [name, id] of [
    ["ListingFilled", 4],
    ["ListingCanceled", 5],
    ["TokenOfferFilled", 6],
  ])
    emit(name, id);
  rig.chain.mine();
  await shows([
    ["wapal 3 sold", "wapal 4 sold", "wapal 5 canceled"],
    ["wapal 6 accepted", "wapal 7 canceled"],
    ["seaport 1", "seaport 2", "wapal 3", "wapal 4", "wapal 6", "wapal 7"],
  ]);
}

describe("conf/marketplaces.toml keeps an Aptos and a BSC marketplace", () => {
  test("in one process", async (t) => {
    const rig = await setUpFollower(t, { chain: bscChain() });
    await assertExampleRuns(t, rig, (flags) => rig.start(flags, FROM_CONFIG));
  });

  test("over RabbitMQ, where only a worker fetches", async (t) => {
    const rig = await setUpFleet(t, { chain: bscChain() });
    await assertExampleRuns(t, rig, (flags) => [
      rig.start([...flags, "--workers", 0], FROM_CONFIG.env),
      rig.work(),
    ]);
  });
});
