// A rig for runs that do not end: its checks wait for the tables to catch up with the chain.
import assert from "node:assert/strict";
import pg from "pg";
import { assertStatus } from "../ethidx.mjs";
import { assertEventsEqual } from "../events-table.mjs";
import { matches } from "../mocks/honest-answers.mjs";
import { setUpPool } from "./pool-rig.mjs";
import { tokenChain } from "./rig.mjs";
import { rangesIn } from "../stored-state.mjs";
import { restAfterLook } from "../wait.mjs";

const PATIENCE_MS = Number(process.env.FOLLOW_PATIENCE_MS ?? 60_000);

/** Options for a suite of followers. More at once would use up PostgreSQL's connections. */
export const FOLLOWERS_AT_ONCE = { concurrency: 4 };

/** The chain with the shortest block time, and so the fastest polling, whose proofs hold from block 0. */
export const FAST = { id: 421614, name: "arbitrum-sepolia" };

/** Its head is 60, and blocks up to 40 are final. Two made alike are equal until one has a reorg. */
export const fastChain = (options) =>
  tokenChain({ chainId: FAST.id, head: 60, finality: 20, blockSeconds: 1, ...options });

/** Manners for a node that serves another chain, or whichever `choose(call)` gives. */
export const serving = (choose) => ({ respond: (call, honest) => honest(choose(call)) });

export const OUT_OF_ORDER = { deliver: ({ request }) => request.destroy() };

// The variable keeps the harness from adding --rpc. ethidx ignores it beside a file that names chains.
export const FROM_CONFIG = { env: { ETH_RPC_URL: "http://127.0.0.1:1" } };

function tomlValue(value) {
  if (Array.isArray(value)) return `[${value.map(tomlValue).join(", ")}]`;
  return typeof value === "object" ? `{ ${tomlPairs(value).join(", ")} }` : JSON.stringify(value);
}
const tomlPairs = (table) => Object.entries(table).map(([key, value]) => `${key} = ${tomlValue(value)}`);

/** A config file from {chains: {NAME: {key: value}}, streams: {...}}. */
export function toml(sections) {
  const table = (kind, name, keys) => [`[${kind}.${name}]`, ...tomlPairs(keys), ""];
  return Object.entries(sections)
    .flatMap(([kind, tables]) => Object.entries(tables).flatMap(([name, keys]) => table(kind, name, keys)))
    .join("\n");
}

/** The same database over one kept connection, since a new one for each poll would starve the follower. */
function keptOpen(t, db) {
  const pool = new pg.Pool({ connectionString: db.url, max: 1 }).on("error", () => {});
  t.after(() => pool.end());
  const query = async (text, values) => (await pool.query(text, values)).rows;
  const column = async (text, values) => (await query(text, values)).map((row) => Object.values(row)[0]);
  return { url: db.url, query, column, value: async (text, values) => (await column(text, values))[0] };
}

/** Servers and processes end with the test `t`. */
export async function setUpFollower(t, { chain = fastChain(), manners } = {}) {
  const pool = await setUpPool(t, chain);
  const { schema, folder } = pool;
  const db = keptOpen(t, pool.db);
  const node = await pool.addNode(manners);
  const runs = [];

  function start(args, options) {
    runs.push(pool.start(args, options));
    return runs.at(-1);
  }

  /** Repeats `check` until it stops throwing. It fails with the last error and the newest runs' logs. */
  async function eventually(check) {
    const deadline = Date.now() + PATIENCE_MS;
    for (let lookedAt; ; await restAfterLook(lookedAt)) {
      lookedAt = Date.now();
      const isLastTry = lookedAt > deadline || !runs.some((run) => run.running);
      try {
        return await check();
      } catch (error) {
        if (!isLastTry) continue;
        const logs = runs
          .slice(-2)
          .map((run) => `${run.running ? "running" : "ended"}:\n${run.stderr.slice(-2500)}`);
        throw new Error([error.message, ...logs].join("\n--- ethidx, "), { cause: error });
      }
    }
  }

  const writeConfig = (config) =>
    folder.write("ethidx.toml", typeof config === "string" ? config : toml(config));
  const ofChain = ({ chainId }) => `chain_id = ${chainId}`;
  const covered = (where) => rangesIn(db, `coverage where task = 'events' and ${where}`);

  async function assertLogs(logs, on = chain) {
    const rowsOfChain = async (text) => (await db.query(text)).filter((row) => row.chain_id === on.chainId);
    await assertEventsEqual({ query: rowsOfChain }, on.chainId, logs, { schema });
  }

  /** Asserts that just these blocks are covered, and that the rows are `logs`, or those that `filter` takes. */
  async function assertCaughtUp({ on = chain, from = 1, to = on.head, filter = {}, logs } = {}) {
    assert.deepEqual(await covered(ofChain(on)), [[from, to]]);
    assert.deepEqual(await rangesIn(db, `gaps where ${ofChain(on)}`), []);
    const wanted = logs ?? on.expectedLogs(from, to).filter((log) => matches(log, filter));
    assert.ok(wanted.length > 0, `blocks ${from} to ${to} have no such log to compare`);
    await assertLogs(wanted, on);
  }

  async function followerState(on = chain) {
    const { stdout } = assertStatus(await pool.run(["status", "--json"]), 0);
    return JSON.parse(stdout).chains.find(({ chain_id }) => chain_id === on.chainId)?.follower;
  }

  return {
    ...{
      chain,
      db,
      node,
      schema,
      folder,
      start,
      eventually,
      covered,
      assertLogs,
      assertCaughtUp,
      followerState,
    },
    addNode: pool.addNode,
    rowOf: pool.rowOf,
    run: pool.run,
    /** As `start`, for a process that `eventually` should not watch. */
    launch: pool.start,

    /** Adds --from 1 and the rig's node, unless `flags` has them. */
    follow(...flags) {
      const defaults = Object.entries({ "--from": 1, "--rpc": node.url });
      return start([...flags, ...defaults.filter(([flag]) => !flags.includes(flag)).flat()]);
    },
    writeConfig,
    startConfig: (config) => start(["--config", writeConfig(config)], FROM_CONFIG),
    async stop(run, signal = "SIGTERM") {
      assert.ok(run.running, `ethidx had ended already:\n${run.stderr}`);
      run.kill(signal);
      return assertStatus(await run.finished, 0);
    },
    async kill(run) {
      assert.ok(run.running, `ethidx had ended already:\n${run.stderr}`);
      run.kill("SIGKILL");
      await run.finished;
    },

    caughtUp: (expectation) => eventually(() => assertCaughtUp(expectation)),
    /** Waits until a follower of one endpoint has drawn its sample, after which it asks for no old block. */
    sampled: () =>
      eventually(async () => {
        const unsampled = `select from coverage c where verification < 'receipts' and not exists (
          select from sampled_ranges s where s.stream_id = c.stream_id and blocks @> int8range(from_block, to_block, '[]'))`;
        assert.deepEqual(await db.query(unsampled), []);
      }),
    /** Mines one block at a time, and waits for each. */
    async keepsPace(blocks, expectation = {}) {
      for (let i = 0; i < blocks; i++) {
        (expectation.on ?? chain).mine();
        await eventually(() => assertCaughtUp(expectation));
      }
    },
    logged: (run, pattern) => eventually(() => assert.match(run.stderr, pattern)),
    /** Resolves with {state, reason} once `ethidx status` shows that state. */
    async reaches(state, on = chain) {
      const stored = "select follow_state from chains where chain_id = $1";
      await eventually(async () => assert.equal(await db.value(stored, [on.chainId]), state));
      return eventually(async () => {
        const follower = await followerState(on);
        assert.equal(follower?.state, state);
        return follower;
      });
    },

    /** [from, to] of each row of `changes` of that kind, oldest first. */
    async changes(kind = "reorg") {
      const rows = await db.query("select from_block, to_block from changes where kind = $1 order by id", [
        kind,
      ]);
      return rows.map(Object.values);
    },
    /** A list that grows by the payload of each NOTIFY about this rig's schema. */
    async listen() {
      const client = new pg.Client(db.url).on("error", () => {});
      const payloads = [];
      client.on("notification", ({ payload }) => {
        const message = JSON.parse(payload);
        if (message.schema === schema) payloads.push(message);
      });
      await client.connect();
      t.after(() => client.end());
      await client.query("listen ethidx");
      return payloads;
    },
  };
}
