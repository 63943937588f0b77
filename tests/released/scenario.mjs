// What each dump here was made from. Later versions go on from a dump, so these chains must stay as they are.
import { moduleEvent } from "../support/mocks/aptos-chain.mjs";
import { MARKET, marketChain, setUpAptos } from "../support/rigs/aptos-rig.mjs";
import { assertStatus, runEthidx } from "../support/ethidx.mjs";
import { FAST, fastChain, FROM_CONFIG, toml } from "../support/rigs/follow-rig.mjs";
import { eventLog, TOKENS, tokenTraffic, word } from "../support/mocks/logs.mjs";
import { exhibitLog, GALLERY } from "../support/marketplace.mjs";
import { startNode } from "../support/mocks/node.mjs";
import { TRAIL, writeProjection } from "../support/projections.mjs";
import { madeUpAddress } from "../support/random.mjs";

const [FACTORY, PAIR] = ["factory", "pair"].map((name) => madeUpAddress(name));
const PAIR_CREATED = "PairCreated(address indexed, address indexed, address, uint256)";
const PING = "Ping(address indexed who, string note)";
const traffic = tokenTraffic({ most: 2 });

/** Blocks up to 40 are final. */
export const DUMPED_BLOCKS = 60;

const RARE_LOGS = {
  5: [eventLog(FACTORY, PAIR_CREATED, [TOKENS[0], TOKENS[1], PAIR, 1])],
  6: [eventLog(PAIR, PING, [FACTORY, "señal"]), { address: PAIR, topics: [word(7)], data: "0x01" }],
  10: [exhibitLog("Listed", 1), exhibitLog("Listed", 2), exhibitLog("Listed", 3)],
  20: [exhibitLog("Sold", 1)],
  65: [exhibitLog("Sold", 3), eventLog(PAIR, PING, [FACTORY, "later"])],
};
const ONLY_BEFORE_A_REORG = { 57: [exhibitLog("Sold", 2)] };

function logs(number, fork) {
  const doomed = fork === 0 && ONLY_BEFORE_A_REORG[number];
  return [...traffic(number, fork), ...(RARE_LOGS[number] ?? []), ...(doomed || [])];
}

/** An empty database and both chains. `index()` runs up to their heads, and `trade()` adds to Aptos. */
export async function setUpScenario(t) {
  const chain = fastChain({ logs, head: DUMPED_BLOCKS, bodies: true });
  const node = await startNode(chain);
  t.after(node.close);

  const { chain: ledger, emit, lists } = marketChain();
  const fee = moduleEvent(`${MARKET}::events::Fee`, { amount: "1" });
  const trade = () => ledger.add([fee], { version: emit(lists, 3, 10) + 1 });
  trade();

  const rig = await setUpAptos(t, ledger);
  writeProjection(rig.folder, "trail", TRAIL);
  rig.folder.write("ping.txt", `event ${PING}`);

  async function index() {
    const evm = { chain: FAST.name, from: 1, to: chain.head };
    const { account, struct, field } = lists;
    const config = toml({
      chains: { [FAST.name]: { rpc: [node.url] }, aptos: { rpc: [rig.node.url] } },
      streams: {
        all: { ...evm, tasks: ["events", "transactions"] },
        tokens: { ...evm, address: TOKENS, index: ["Transfer.to"] },
        pairs: { ...evm, abi: "ping.txt", factory: { address: FACTORY, event: "PairCreated", parameter: "pair" } },
        gallery: { ...evm, address: GALLERY },
        lists: { chain: "aptos", to: lists.events().length - 1, handle: { account, struct, field } },
        scan: { chain: "aptos", from: 1, to: ledger.head, address: MARKET },
      },
      projections: {
        erc20: { use: "erc20", streams: ["tokens"], partial: true },
        trail: { use: "trail", streams: ["tokens"] },
        gallery: { use: "marketplace", mapping: "gallery", streams: ["gallery"] },
      },
    });
    return assertStatus(await runEthidx([...rig.config(config), "--db", rig.db.url], FROM_CONFIG), 0);
  }

  return { ...rig, chain, node, trade, index };
}
