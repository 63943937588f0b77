// A rig with several nodes, and the checks that a run against faulty ones must pass.
import assert from "node:assert/strict";
import { assertStatus } from "../ethidx.mjs";
import { assertEventsEqual } from "../events-table.mjs";
import { matches } from "../mocks/honest-answers.mjs";
import { TOKENS } from "../mocks/logs.mjs";
import { startNode } from "../mocks/node.mjs";
import { setUp, tokenChain } from "./rig.mjs";
import { rangesIn } from "../stored-state.mjs";
import { gate } from "../wait.mjs";

/** On a chain whose rules ethidx knows, a failed proof is a lie. */
export const knownChain = (options) => tokenChain({ chainId: 1, ...options });

export const FILTERED = { flags: ["--address", TOKENS[0]], filter: { address: TOKENS[0] } };
export const UNFILTERED = { flags: [], filter: {} };
export const atLevel = (level, { flags, filter }) => ({ flags: [...flags, "--verify", level], filter });

export const rpcFlags = (...nodes) => nodes.flatMap((node) => ["--rpc", node.url]);
export const levelsIn = (db) => db.column("select distinct verification::text from coverage order by 1");

export async function setUpPool(t, { chain = knownChain(), ...options } = {}) {
  const rig = await setUp(t, { chain, ...options });
  return {
    ...rig,
    async addNode(manners, served = chain) {
      const node = await startNode(served, manners);
      t.after(() => node.close());
      return node;
    },
    /** A run that soon gives up if it is hopeless. */
    attempt: (from, to, ...flags) => rig.run(["--from", from, "--to", to, "--give-up-after", 2, ...flags]),
    async rpcOf({ url }) {
      const sql = "select rpcs.* from rpcs join rpc_secrets s on s.rpc_id = id where rtrim(s.url, '/') = $1";
      return (await rig.db.query(sql, [url]))[0];
    },
    /**
     * Asserts that no row is false and that no covered block lacks one, and returns the coverage. A liar's
     * earlier rows may outlast the coverage that was withdrawn from them.
     */
    async assertCoverageTrue(filter = {}) {
      const withRows = "select block_number as from_block, block_number as to_block from events";
      const held = await rangesIn(
        rig.db,
        `(${withRows} union select from_block, to_block from coverage) held`,
      );
      const logs = held.flatMap(([from, to]) => chain.expectedLogs(from, to));
      const wanted = logs.filter((log) => matches(log, filter));
      await assertEventsEqual(rig.db, chain.chainId, wanted);
      return rangesIn(rig.db, "coverage");
    },
  };
}

/** Asserts that a run stored all its blocks and ended with 0, or stored only true ones and ended with 3. */
export async function assertRightOrIncomplete(rig, result, [from, to], filter) {
  const covered = await rig.assertCoverageTrue(filter);
  const isWhole = covered.length === 1 && covered[0][0] === from && covered[0][1] === to;
  assertStatus(result, isWhole ? 0 : 3);
  if (!isWhole) assert.match(result.stderr, /missing blocks \d/);
}

/**
 * Manners for an honest node that serves no logs until `other` has been asked for some of `number`, or until
 * a moment has passed. Without it the honest node might do all the work, and the test would show nothing.
 */
export function yieldingTo(other, number) {
  const { open, opened } = gate();
  const { deliver = (_, send) => send() } = other.manners;
  other.manners = {
    ...other.manners,
    deliver(exchange, send) {
      if (exchange.calls.some(({ blocks }) => blocks?.[0] <= number && number <= blocks[1])) open();
      return deliver(exchange, send);
    },
  };
  return {
    async respond(call, honest) {
      setTimeout(open, 1000).unref();
      if (call.blocks) await opened;
      return honest();
    },
  };
}
