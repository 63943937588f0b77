// Projections over Aptos handles and scans.
import assert from "node:assert/strict";
import { test } from "node:test";
import { AptosChain, longAddress, moduleEvent } from "../../support/mocks/aptos-chain.mjs";
import { startAptosNode } from "../../support/mocks/aptos-node.mjs";
import { assertStatus } from "../../support/ethidx.mjs";
import { setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { projected, statusOf, writeProjection } from "../../support/projections.mjs";

const SHOP = "0xa1";

const note = (kind, value) => `insert into story select count(*), '${kind} ' || ${value} from story`;
const STORY = {
  "tables.sql": "create table story (place bigint primary key, line text check (line <> 'buy 13'))",
  "list.sql": `-- handle: lists(u64 id, address seller)\n${note("list", "event.id || ' ' || event.seller")}`,
  "buy.sql": `-- event: shop::Bought(Table<u8, u8> absent, u256 id)\n${note("buy", "event.id")}`,
  "typo.sql": "-- handle: lsits\ndelete from story",
  "fee.sql": `-- event: ${SHOP}::shop::Fee\n${note("fee", "(event.data ->> 'text')")}`,
};

test("handles and scans merge by version and event index, whichever is ahead", async (t) => {
  const chain = new AptosChain();
  const handle = (field, type) =>
    chain.handle({ account: SHOP, struct: `${SHOP}::shop::Events`, field, type: `${SHOP}::shop::${type}` });
  const handles = { lists: handle("lists", "Listed"), buys: handle("buys", "Bought"), idle: handle("idle", "Never") };
  const list = (id) => handles.lists.event({ id: String(id), seller: "0xb" });
  const buy = (id) => handles.buys.event({ id: String(id) });
  const fee = (text, address = SHOP) => moduleEvent(`${address}::shop::Fee<0x1::coin::Coin>`, { text });
  chain.add([list(1)], { version: 5 });
  chain.add([buy(1), fee("a\0b"), list(2), fee("another's", "0xa2"), buy(2), list(3)], { version: 30 });
  chain.advance(10);

  const node = await startAptosNode(chain);
  t.after(() => node.close());
  const rig = await setUpFollower(t);
  writeProjection(rig.folder, "story", STORY);
  node.delay(handles.lists, 300);
  const streams = { scan: { from: 1, address: [SHOP, "0xa2"] } };
  for (const [name, { account, struct, field }] of Object.entries(handles))
    streams[name] = { handle: { account, struct, field } };
  // The scan takes the handles' events too, and each counts once.
  const run = rig.startConfig({
    chains: { aptos: { rpc: [node.url] } },
    streams,
    projections: { story: { use: "story", streams: Object.keys(streams) } },
  });

  const listed = (id) => `list ${id} ${longAddress("0xb")}`;
  const story = [listed(1), "buy 1", "fee a\ufffdb", listed(2), "buy 2", listed(3)];
  const told = () => rig.db.column("select line from story order by place");
  const cursors = () =>
    rig.db.column("select concat_ws(' ', name, unit, seqno) from cursors join streams on id = stream_id order by 1");
  await projected(rig, "story", 40);
  assert.deepEqual(await told(), story);
  assert.match(run.stderr, /no stream of the projection story carries the event of typo.sql\n/);
  const handleCursors = ["buys sequence_number 1", "idle sequence_number -1", "lists sequence_number 2"];
  assert.deepEqual(await cursors(), [...handleCursors, "scan version 40"]);

  chain.add([list(13), buy(13)], { version: 50 });
  await rig.logged(run, /buy.sql rejects the shop::Bought at event 1 of version 50/);
  assert.equal((await statusOf(rig.db, "story")).applied_block, 49);
  assert.deepEqual(await cursors(), [...handleCursors, "scan version 49"]);
  await rig.stop(run);

  rig.folder.write("story/tables.sql", "create table story (place bigint primary key, line text)");
  assert.match(assertStatus(await rig.run(["rebuild", "story"]), 0).stdout, /at version 50, after 8 events/);
  assert.deepEqual(await told(), [...story, listed(13), "buy 13"]);
});
