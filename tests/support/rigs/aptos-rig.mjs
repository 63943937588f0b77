// A fresh database, Aptos nodes, and ethidx pointed at them.
import assert from "node:assert/strict";
import { AptosChain } from "../mocks/aptos-chain.mjs";
import { startAptosNode } from "../mocks/aptos-node.mjs";
import { assertStatus, startEthidx } from "../ethidx.mjs";
import { postgres } from "../postgres.mjs";
import { tempFolder } from "../temp-folder.mjs";
import { waitUntil } from "../wait.mjs";

/** Both addresses lose zeros in a node's replies. */
export const MARKET = "0x00c0ffee";
export const HOLDER = "0x0a11ce";

/** A chain with the handles `lists` and `buys`, and `emit(handle, count)`, which adds a transaction for each. */
export function marketChain(options) {
  const chain = new AptosChain(options);
  const handle = (field, name) =>
    chain.handle({ account: HOLDER, struct: `${MARKET}::events::Events`, field, type: `${MARKET}::events::${name}` });
  const emit = (on, count = 1, apart = 1000) => {
    for (let made = 0; made < count; made++) {
      chain.add([on.event({ price: String(chain.head) })], { version: chain.head + apart });
    }
    return chain.head;
  };
  return { chain, emit, lists: handle("list_events", "Listed"), buys: handle("buy_events", "Bought") };
}

/** A section of a config file, for a handle. */
export const handleStream = (name, handle, ...lines) =>
  [`[streams.${name}]`, 'chain = "aptos"', `handle = ${handle.toml}`, ...lines, ""].join("\n");

/** One node for each of `nodeOptions`, or just one. Servers and processes end with the test `t`. */
export async function setUpAptos(t, chain, ...nodeOptions) {
  const db = await (await postgres()).freshDatabase();
  const nodes = await Promise.all((nodeOptions.length ? nodeOptions : [{}]).map((one) => startAptosNode(chain, one)));
  const folder = tempFolder();
  const started = [];
  t.after(async () => {
    for (const run of started) run.kill("SIGKILL");
    await Promise.all(nodes.map((node) => node.close()));
  });

  /** Adds --db, and --rpc for each node unless `args` has it. */
  function start(args, options) {
    const pool = args.includes("--rpc") ? [] : nodes.flatMap((node) => ["--rpc", node.url]);
    started.push(startEthidx([...args, "--db", db.url, ...pool], options));
    return started.at(-1);
  }
  const run = (args, options) => start(args, options).finished;
  const succeed = async (args, options) => assertStatus(await run(args, options), 0);
  const gaps = async () => (await db.query("select from_block, to_block from gaps order by 1, 2")).map(Object.values);
  const storedRows = () =>
    db.query(
      `select version, event_index, (extract(epoch from block_timestamp) * 1e6)::bigint as timestamp_us,
              transaction_hash, type, account_address, creation_number, sequence_number, data
       from aptos_events where chain_id = $1 order by 1, 2`,
      [chain.chainId],
    );

  return {
    ...{ db, nodes, folder, start, run, succeed, gaps, storedRows },
    node: nodes[0],
    /** The flags for a config file of these sections. */
    config: (...sections) => ["--config", folder.write("ethidx.toml", sections.join("\n"))],
    /** Asserts that `aptos_events` holds exactly the chain's rows that `selects` takes. */
    async assertStored(selects) {
      assert.notDeepEqual(chain.rows(selects), [], "the chain has no such event to compare");
      assert.deepEqual(await storedRows(), chain.rows(selects));
    },
    /** Until a follower has covered everything up to `version`, for that many streams. */
    untilCovered: (version, streams = 1) =>
      waitUntil(`version ${version} is covered`, async () => {
        const sql = `select count(*) from streams s where not isempty(wanted) and int8range(lower(wanted), $1, '[]')
                     <@ (select range_agg(blocks) from stream_coverage where stream_id = s.id)`;
        return (await db.value(sql, [version]).catch(() => 0)) >= streams;
      }),
  };
}
