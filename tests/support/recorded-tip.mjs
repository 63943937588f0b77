// Polygon's tip as it was recorded, orphans included.
import { Chain } from "./mocks/chain.mjs";
import { RpcError } from "./mocks/honest-answers.mjs";
import { recordedBlocks, recordedJson } from "./recordings.mjs";

const FOLDER = "blocks-logs-only";

let blocksByHash;

/** The blocks of the recording that starts at `first`, in the order seen. One orphan has no file. */
export function recordedSightings(first) {
  blocksByHash ??= new Map(
    ["polygon", "polygon/orphans"]
      .flatMap((folder) => recordedBlocks(`${FOLDER}/${folder}`))
      .map((block) => [block.header.hash, block]),
  );
  const { seen } = recordedJson(`${FOLDER}/recordings.json`).find((run) => run.seen[0].number === first);
  return seen
    .filter(({ hash }) => blocksByHash.has(hash))
    .map(({ hash, canonical }) => ({ ...blocksByHash.get(hash), canonical }));
}

/** Its node has no receipts, no finality tags and no older blocks. Like bor, it serves orphans by hash. */
export class RecordedTip extends Chain {
  #recorded;
  #known = new Map();
  #byNumber = new Map();
  lacksReceipts = true;

  constructor(sightings) {
    super({ chainId: sightings[0].chainId, tags: { safe: null, finalized: null } });
    this.#recorded = new Map(sightings.map((block) => [block.header.hash, block]));
    this.first = sightings[0].number;
    this.adopt(sightings[0]);
  }

  manners = {
    respond: (call, honest) => {
      const [key] = call.params ?? [];
      if (call.blocks?.[0] < this.first) throw new RpcError(4444, "pruned history unavailable");
      const byHash = call.method === "eth_getLogs" && this.withHash(key.blockHash);
      return byHash ? honest(this.#endingAt(byHash)) : honest();
    },
  };

  at(number) {
    return this.#byNumber.get(number);
  }

  withHash(hash) {
    return this.#known.get(hash);
  }

  holds(block) {
    return this.at(block.number)?.header.hash === block.header.hash;
  }

  /** Makes the block the head, and its ancestors the chain. */
  adopt(tip) {
    this.head = tip.number;
    this.#byNumber.clear();
    for (let block = tip; block; block = this.#recorded.get(block.header.parentHash)) {
      this.#byNumber.set(block.number, block);
      this.#known.set(block.header.hash, block);
    }
  }

  #endingAt(block) {
    return { head: block.number, withHash: () => block, logsBetween: () => block.logs };
  }
}
