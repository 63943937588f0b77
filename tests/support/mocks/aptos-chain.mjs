// An Aptos ledger: the transactions that a test adds, and empty ones at the versions between them.
import { createHash } from "node:crypto";

const GENESIS_US = 1_665_000_000_000_000;
const US_PER_VERSION = 30_000;

export const longAddress = (address) => `0x${address.replace(/^0x/, "").padStart(64, "0")}`;
export const shortAddress = (address) => `0x${BigInt(longAddress(address)).toString(16)}`;
export const longType = (type) => type.replace(/\b0x[0-9a-f]+(?=::)/g, longAddress);
export const shortType = (type) => type.replace(/\b0x[0-9a-f]+(?=::)/g, shortAddress);

export const moduleEvent = (type, data) => ({
  guid: { creation_number: "0", account_address: "0x0" },
  sequence_number: "0",
  type: shortType(type),
  data,
});

const guidKey = (guid) => `${shortAddress(guid.account_address)}/${guid.creation_number}`;

class Handle {
  constructor(chain, { account, struct, field, type, creationNumber, creator = account }) {
    Object.assign(this, { chain, account: shortAddress(account), struct: shortType(struct), field, type });
    this.guid = { creation_number: String(creationNumber), account_address: shortAddress(creator) };
    this.toml = `{ account = "${account}", struct = "${struct}", field = "${field}" }`;
  }

  /** For `chain.add`, which gives it its sequence number. */
  event(data, type = this.type) {
    return { guid: this.guid, sequence_number: "0", type: shortType(type), data };
  }

  /** As the events route gives them. */
  events() {
    return this.chain.eventsOf(this.guid);
  }

  /** Whether a row of `chain.rows()` is one of its events. */
  selects = (row) =>
    row.account_address === longAddress(this.guid.account_address) &&
    row.creation_number === Number(this.guid.creation_number);
}

export class AptosChain {
  head = 0;
  handles = [];
  #added = new Map();
  #byHandle;

  constructor({ id = 1 } = {}) {
    this.id = id;
    /** As ethidx stores it. */
    this.chainId = -id;
  }

  /** `type` is that of its events. `creator` is the account that made it, if another holds it. */
  handle(description) {
    this.handles.push(new Handle(this, { creationNumber: 1000 + this.handles.length, ...description }));
    return this.handles.at(-1);
  }

  /** Versions may come in any order until a node has served them: sequence numbers follow the versions. */
  add(events, { version = this.head + 1, timestampUs, hash } = {}) {
    const empty = this.#empty(version);
    return this.addTransaction({
      ...empty,
      type: "user_transaction",
      hash: hash ?? empty.hash,
      timestamp: String(timestampUs ?? empty.timestamp),
      events,
    });
  }

  /** One in the form of the REST API. The events of this chain's handles are numbered afresh. */
  addTransaction(transaction) {
    const version = Number(transaction.version);
    if (this.#added.has(version)) throw new Error(`version ${version} is taken`);
    this.#added.set(version, { changes: [], ...structuredClone(transaction) });
    this.head = Math.max(this.head, version);
    this.#byHandle = undefined;
    return this.#added.get(version);
  }

  advance(versions) {
    return (this.head += versions);
  }

  transaction(version) {
    this.#number();
    return this.#added.get(version) ?? this.#empty(version);
  }

  eventsOf(guid) {
    return this.#number().get(guidKey(guid)) ?? [];
  }

  /** What `aptos_events` must hold, in order, with the time in microseconds. */
  rows(selects = () => true) {
    this.#number();
    const rowsOf = ({ version, hash, timestamp = 0, events = [] }) =>
      events.map((event, index) => ({
        version: Number(version),
        event_index: index,
        timestamp_us: Number(timestamp),
        transaction_hash: hash,
        type: longType(event.type),
        account_address: longAddress(event.guid.account_address),
        creation_number: Number(event.guid.creation_number),
        sequence_number: Number(event.sequence_number),
        data: JSON.parse(JSON.stringify(event.data), (_, value) =>
          typeof value === "string" ? value.replaceAll("\0", "\ufffd") : value,
        ),
      }));
    return this.#inOrder().flatMap(rowsOf).filter(selects);
  }

  #inOrder() {
    return [...this.#added.values()].sort((one, other) => one.version - other.version);
  }

  #empty(version) {
    return {
      version: String(version),
      hash: `0x${createHash("sha256").update(`${this.id} ${version}`).digest("hex")}`,
      success: true,
      vm_status: "Executed successfully",
      changes: [],
      ...(version === 0
        ? { type: "genesis_transaction", events: [] }
        : { type: "state_checkpoint_transaction", timestamp: String(GENESIS_US + version * US_PER_VERSION) }),
    };
  }

  #number() {
    if (this.#byHandle?.size === this.handles.length) return this.#byHandle;
    this.#byHandle = new Map(this.handles.map((handle) => [guidKey(handle.guid), []]));
    for (const { version, events = [] } of this.#inOrder()) {
      for (const event of events) {
        const earlier = this.#byHandle.get(guidKey(event.guid));
        if (earlier) earlier.push({ version, ...Object.assign(event, { sequence_number: String(earlier.length) }) });
      }
    }
    return this.#byHandle;
  }
}
