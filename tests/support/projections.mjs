// What tests of projections share: folders, and the state that events must give.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { dirname } from "node:path";
import pg from "pg";
import { topicOf, TRANSFER } from "./mocks/logs.mjs";

/** Writes {file: text} as the folder `name` of a tempFolder, and returns its path. */
export const writeProjection = (folder, name, files) =>
  dirname(Object.entries(files).map(([file, text]) => folder.write(`${name}/${file}`, text))[0]);

export const addressIn = (topic) => "0x" + topic.slice(26);
export const isTransfer = (log) => log.topics[0] === topicOf(TRANSFER) && log.topics.length === 3;

/** {"token holder": balance} */
export function balancesAfter(logs) {
  const sums = {};
  for (const { address, topics, data } of logs.filter(isTransfer)) {
    for (const [topic, change] of [
      [topics[1], -BigInt(data)],
      [topics[2], BigInt(data)],
    ]) {
      const key = `${address} ${addressIn(topic)}`;
      sums[key] = String(BigInt(sums[key] ?? 0) + change);
    }
  }
  return sums;
}

export async function storedBalances(db, projection = "erc20") {
  const query = "select token || ' ' || holder as key, balance from erc20_balances where projection = $1";
  return Object.fromEntries((await db.query(query, [projection])).map(Object.values));
}

/** {stream: seqno} */
export async function cursorsOf(db, projection) {
  const query = "select name, seqno from cursors join streams on id = stream_id where projection = $1";
  return Object.fromEntries((await db.query(query, [projection])).map(Object.values));
}

export const statusOf = async (db, name) =>
  (await db.query("select * from projection_status where name = $1", [name]))[0];

/** Waits in a follower's rig until the projection has applied `block` and nothing is pending. */
export const projected = (rig, name, block) =>
  rig.eventually(async () => {
    const { state, rebuilding, applied_block } = await statusOf(rig.db, name);
    assert.deepEqual([state, rebuilding, applied_block], ["current", false, block]);
  });

/** Holds up any SQL that calls pg_advisory_xact_lock_shared(key), until the result is called. */
export async function holdLock(t, db, key) {
  const client = new pg.Client(db.url).on("error", () => {});
  await client.connect();
  t.after(() => client.end());
  await client.query("select pg_advisory_lock($1)", [key]);
  return () => client.query("select pg_advisory_unlock($1)", [key]);
}

/** A projection whose state shows any event that is lost, repeated or out of order. */
export const TRAIL = {
  "tables.sql": `
    create table trail (token text primary key, events integer not null, digest text not null,
                        twice integer generated always as (2 * events) stored);
    create table "Last" (holder text primary key, place text not null unique, at timestamptz, note jsonb);`,
  "functions.sql": `create function extend(digest text, value numeric) returns text language plpgsql
    as $$ begin return md5(digest || value); end $$`,
  "Transfer.sql": `-- event: ${TRANSFER}
    insert into trail values (event.contract_address, 1, extend('', event.value))
    on conflict (token) do update set events = trail.events + 1, digest = extend(trail.digest, event.value);
    delete from "Last" where holder in (event."from", event."to");
    insert into "Last" values (event."to", event.block_number || '/' || event.log_index, event.block_timestamp, 'null')`,
  "erc20_approval.sql": `update trail set digest = extend(digest, -event.value) where token = event.contract_address -- end`,
};

const md5 = (text) => createHash("md5").update(text).digest("hex");

/** Asserts that TRAIL has applied just these logs. */
export async function assertTrail(db, logs) {
  const [trail, last] = [{}, {}];
  for (const log of logs) {
    const [token, value] = [log.address, BigInt(log.data)];
    if (isTransfer(log)) {
      const { events, digest } = trail[token] ?? { events: 0, digest: "" };
      trail[token] = { token, events: events + 1, digest: md5(digest + value), twice: 2 * events + 2 };
      delete last[addressIn(log.topics[1])];
      last[addressIn(log.topics[2])] = `${Number(log.blockNumber)}/${Number(log.logIndex)}`;
    } else if (trail[token]) trail[token].digest = md5(trail[token].digest + -value);
  }
  assert.deepEqual(Object.fromEntries((await db.query("table trail")).map((row) => [row.token, row])), trail);
  const stored = await db.query(`select holder, place from "Last" where note = 'null'`);
  assert.deepEqual(Object.fromEntries(stored.map(Object.values)), last);
}
