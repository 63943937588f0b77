// GET /api/tables, against the rows that PostgreSQL gives for the same question.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { getAddress } from "ethers";
import { ANY_PORT, apiOf } from "../../support/api.mjs";
import { HOLDERS, TOKENS } from "../../support/mocks/logs.mjs";
import { startNode } from "../../support/mocks/node.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";

const KEY = "block_number, transaction_index, log_index, chain_id";
const keyOf = (row) => [row.block_number, row.transaction_index, row.log_index, row.chain_id].join();

describe("tables over HTTP", () => {
  const endings = [];
  let rig, api;
  before(async () => {
    rig = await setUp({ after: (end) => endings.push(end) }, { chain: tokenChain({ bodies: true }) });
    const [withState, other] = [["--projection", "erc20", "--partial"], await startNode(tokenChain({ chainId: 1337 }))];
    await rig.index(1, 60, "--tasks", "events,transactions", ...withState);
    await rig.index(1, 20, "--rpc", other.url);
    await rig.db.query("update events set param_20 = case when log_index % 3 > 0 then (log_index % 2)::text end");
    api = await apiOf(rig.start(["serve", ...ANY_PORT]));
  });
  after(() => Promise.all(endings.map((end) => end())));

  async function everyRow(table, query, limit = 37) {
    const rows = [];
    for (let cursor = ""; cursor !== null; ) {
      const page = await api.expect(200, "GET", `/api/tables/${table}?${query}&limit=${limit}&cursor=${cursor}`);
      assert.ok(page.rows.length === limit || page.next === null);
      rows.push(...page.rows);
      cursor = page.next;
    }
    return rows;
  }

  test("the list has the data, and nothing about endpoints", async () => {
    const { rows } = await api.get("/api/tables");
    const named = Object.fromEntries(rows.map((row) => [row.name, row]));
    assert.deepEqual(named.erc20_balances.key, ["token", "holder", "projection"]);
    assert.deepEqual([named.erc20_balances.kind, named.erc20_transfer.kind, named.events.kind], ["projection", "view", "data"]);
    assert.deepEqual(named.erc20_transfer.columns.at(-1), { name: "value", type: "numeric" });
    assert.deepEqual(rows.filter(({ name }) => /rpc|fail|dead|secret|_projection_|webhook/.test(name)), []);
    assert.ok(!named.chains.columns.some(({ name }) => name === "follow_reason"));
    for (const { schema, name, key } of rows) {
      assert.ok(key.length > 0, name);
      const count = await rig.db.value(`select count(*) from ${schema}.${name}`);
      assert.equal((await everyRow(`${schema}.${name}`, "", 97)).length, count, name);
    }
  });

  for (const name of ["rpc_secrets", "rpcs", "failures", "projections", "pg_catalog.pg_authid", "events%22;--", ""]) {
    test(`there is no table ${name}`, () => api.refuses(404, /no table or view/, "GET", `/api/tables/${name}`));
  }

  test("numeric is a string, bytes are hex, and a pasted address is found", async () => {
    const query = `holder=eq.${getAddress(HOLDERS[1])}&balance=neq.0&order=balance.desc&select=token,balance`;
    const expected = await rig.db.query(
      "select token, balance from erc20_balances where holder = $1 and balance <> 0 order by 2 desc, 1 desc",
      [HOLDERS[1]],
    );
    assert.ok(expected.length > 1);
    assert.deepEqual(await everyRow("erc20_balances", query, 1), expected);
    const [log] = rig.chain.expectedLogs(1, 60);
    const { rows } = await api.get("/api/tables/events", { data: `eq.${log.data}`, chain_id: "eq.31337", limit: 1 });
    assert.deepEqual([rows[0].data, rows[0].block_number], [log.data, Number(log.blockNumber)]);
    assert.match(rows[0].block_timestamp, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\+00:00$/);
  });

  for (const [table, query, where, order = KEY] of [
    ["events", "", "true"],
    ["events", "block_number=gte.10&block_number=lt.20&chain_id=eq.1337", "block_number between 10 and 19 and chain_id = 1337"],
    ["events", `contract_address=in.(${TOKENS[0]},"${TOKENS[1]}")`, `contract_address in ('${TOKENS[0]}', '${TOKENS[1]}')`],
    ["events", "event_name=ilike.trans*&param_20=not.is.null", "event_name ilike 'trans%' and param_20 is not null"],
    ["events", "or=(log_index.eq.1,and(block_number.gt.50,log_index.not.in.(0,2)))", "log_index = 1 or block_number > 50 and log_index not in (0, 2)"],
    ["events", "not.or=(log_index.eq.1,block_number.lte.30)", "log_index <> 1 and block_number > 30"],
    ["events", "order=block_number.desc", "true", KEY.replaceAll(",", " desc,") + " desc"],
    ["events", "order=param_20", "true", `param_20, ${KEY}`],
    ["events", "order=param_20.nullsfirst", "true", `param_20 nulls first, ${KEY}`],
    ["events", "order=param_20.desc,log_index", "true", `param_20 desc, log_index, ${KEY}`],
    ["events", "order=param_20.desc.nullslast,block_timestamp.asc", "true", `param_20 desc nulls last, block_timestamp, ${KEY}`],
    ["decoded.erc20_transfer", `to=eq.${getAddress(HOLDERS[2])}&order=value`, `"to" = '${HOLDERS[2]}'`, `value, ${KEY}`],
    ["erc20_transfer", "value=gt.1000&order=from.desc,value.asc", "value > 1000", `"from" desc, value, ${KEY}`],
  ]) {
    test(`pages of ${table}?${query} have each row once, in order`, async () => {
      const relation = table === "erc20_transfer" ? `decoded.${table}` : table;
      const expected = await rig.db.query(`select ${KEY} from ${relation} where ${where} order by ${order}`);
      assert.ok(expected.length > 7);
      assert.deepEqual((await everyRow(table, query, 7)).map(keyOf), expected.map(keyOf));
    });
  }

  test("a pasted address is found in an array too", async () => {
    await rig.db.query("insert into streams (chain_id, name, addresses) values (1337, 'pair', $1)", [TOKENS.slice(0, 2).sort()]);
    const both = TOKENS.slice(0, 2).sort().map(getAddress);
    for (const addresses of [`cs.{${both[0]}}`, `ov.{"${both[1]}"}`, `cd.{${both}}`, `eq.{${both}}`]) {
      assert.deepEqual((await api.get("/api/tables/streams", { addresses, name: "eq.pair", select: "name" })).rows, [{ name: "pair" }]);
    }
  });

  test("text stays text", async () => {
    for (const event_name of ["eq.'; drop table events; --", 'in.("a\\",b",c)', "like.$1"]) {
      assert.deepEqual(await api.get("/api/tables/events", { event_name }), { rows: [], next: null });
    }
  });

  for (const [query, cause] of [
    ["block_numbr=eq.1", /no column 'block_numbr'; did you mean block_number/],
    ["block_number=5", /'5' is no filter for block_number/],
    ["block_number=eq.five", /invalid input syntax for type bigint/],
    ["block_number=like.5", /operator does not exist/],
    ["block_number=is.true", /must be type boolean/],
    ["block_number=in.1,2", /needs parentheses/],
    ["or=(log_index.eq.1", /needs parentheses/],
    [`or=(${"or(".repeat(50)}log_index.eq.1${")".repeat(51)}`, /nest 8 deep/],
    ["order=block_number.down", /is no order/],
    ["order=1;select", /no column/],
    ["select=data,(select 1)", /no column/],
    ["offset=10", /pass a page's `next`/],
    ["limit=1001", /from 1 to 1000/],
    ["cursor=abc", /`next` of an earlier page/],
  ]) {
    test(`${query.slice(0, 40)} is refused`, () => api.refuses(400, cause, "GET", `/api/tables/events?${encodeURI(query)}`));
  }

  test("a cursor of another order is refused", async () => {
    const { next } = await api.get("/api/tables/events", { limit: 1 });
    await api.refuses(400, /same `order`/, "GET", `/api/tables/events?order=block_number.desc&cursor=${next}`);
  });

  test("a page of large rows ends early, and the next goes on", async (t) => {
    const own = await setUp(t);
    await own.index(1, 10);
    await own.db.query("update events set data = decode(repeat('ab', 1000000), 'hex')");
    const served = await apiOf(own.start(["serve", ...ANY_PORT]));
    const first = await served.get("/api/tables/events");
    assert.equal(first.rows.length, 5);
    const [sixth] = await own.db.query(`select ${KEY} from events order by ${KEY} offset 5 limit 1`);
    assert.equal(keyOf((await served.get("/api/tables/events", { cursor: first.next })).rows[0]), keyOf(sixth));
  });
});
