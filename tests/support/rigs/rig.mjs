// What most tests need: a fresh database, a node, a 4byte service, and ethidx pointed at them.
import { Chain } from "../mocks/chain.mjs";
import { assertStatus, startEthidx } from "../ethidx.mjs";
import { assertEventsEqual } from "../events-table.mjs";
import { startFourByte } from "../mocks/fourbyte.mjs";
import { matches } from "../mocks/honest-answers.mjs";
import { tokenTraffic } from "../mocks/logs.mjs";
import { startNode } from "../mocks/node.mjs";
import { postgres } from "../postgres.mjs";
import { tempFolder } from "../temp-folder.mjs";

export const tokenChain = (options) => new Chain({ logs: tokenTraffic(), ...options });

/** `signatures` are the texts that 4byte knows. Servers and processes end with the test `t`. */
export async function setUp(t, { chain = tokenChain(), manners, signatures } = {}) {
  const db = await (await postgres()).freshDatabase();
  const [node, fourByte] = [await startNode(chain, manners), await startFourByte(signatures)];
  const started = [];
  t.after(async () => {
    for (const run of started) run.kill("SIGKILL");
    await Promise.all([node.close(), fourByte.close()]);
  });

  /** Adds --db, --rpc and --fourbyte, unless `args` has them. */
  function start(args, options) {
    const flags = Object.entries({ "--db": db.url, "--rpc": node.url, "--fourbyte": fourByte.url });
    started.push(startEthidx([...args, ...flags.filter(([flag]) => !args.includes(flag)).flat()], options));
    return started.at(-1);
  }
  const run = (args, options) => start(args, options).finished;
  const succeed = async (args, options) => assertStatus(await run(args, options), 0);

  return {
    ...{ chain, db, node, fourByte, start, run, succeed },
    folder: tempFolder(),
    index: (from, to, ...flags) => succeed(["--from", from, "--to", to, ...flags]),
    /** Asserts that `events` holds exactly the logs of these blocks that an eth_getLogs filter matches. */
    assertStored(from, to, filter = {}) {
      const logs = chain.expectedLogs(from, to).filter((log) => matches(log, filter));
      if (logs.length === 0) throw new Error(`blocks ${from} to ${to} have no such log to compare`);
      return assertEventsEqual(db, chain.chainId, logs);
    },
  };
}
