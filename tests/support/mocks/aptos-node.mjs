// The REST API of an Aptos fullnode, for an AptosChain.
import { setTimeout as sleep } from "node:timers/promises";
import { shortAddress, shortType } from "./aptos-chain.mjs";
import { serveHttp } from "../loopback.mjs";
import { gate } from "../wait.mjs";

export const failure = (status, code, message) => ({
  status,
  body: { message, error_code: code, vm_error_code: null },
});

/** The answers of a node that has the versions `oldest` to `head`. */
class Answers {
  constructor(chain, { pageCap = 100, oldest = 0, lag = 0, prunedStatus = 410 }) {
    Object.assign(this, { chain, pageCap, oldest, prunedStatus, head: Math.max(0, chain.head - lag) });
  }

  ledger() {
    const { chain, head, oldest } = this;
    return {
      chain_id: chain.id,
      epoch: "2",
      ledger_version: String(head),
      oldest_ledger_version: String(oldest),
      ledger_timestamp: chain.transaction(head).timestamp ?? "0",
      node_role: "full_node",
      oldest_block_height: String(oldest),
      block_height: String(head),
    };
  }

  headers() {
    const ledger = this.ledger();
    return {
      "X-APTOS-CHAIN-ID": ledger.chain_id,
      "X-APTOS-LEDGER-VERSION": ledger.ledger_version,
      "X-APTOS-LEDGER-OLDEST-VERSION": ledger.oldest_ledger_version,
      "X-APTOS-LEDGER-TIMESTAMPUSEC": ledger.ledger_timestamp,
      "X-APTOS-EPOCH": ledger.epoch,
      "X-APTOS-BLOCK-HEIGHT": ledger.block_height,
      "X-APTOS-OLDEST-BLOCK-HEIGHT": ledger.oldest_block_height,
    };
  }

  answer({ kind, limit = 25, ...request }) {
    if (kind === undefined) return failure(404, "web_framework_error", "not found");
    if (limit === 0) return failure(400, "invalid_input", "Given limit value (0) must not be zero");
    if (!(Number.isInteger(limit) && limit > 0 && limit < 2 ** 16)) {
      return failure(400, "web_framework_error", "failed to parse parameter `limit`");
    }
    return this[kind]({ ...request, limit: Math.min(limit, this.pageCap) });
  }

  index() {
    return { body: this.ledger() };
  }

  transactions({ limit, start = Math.max(0, this.head + 1 - limit) }) {
    if (start > this.head) return failure(400, "invalid_input", `Given start value (${start}) is too high`);
    if (start < this.oldest) return this.#pruned(start);
    const length = Math.min(limit, this.head + 1 - start);
    return { body: Array.from({ length }, (_, offset) => this.chain.transaction(start + offset)) };
  }

  transaction({ version }) {
    if (version > this.head) return failure(404, "transaction_not_found", `No Ledger version(${version})`);
    return version < this.oldest ? this.#pruned(version, 410) : { body: this.chain.transaction(version) };
  }

  resource({ struct, handles }) {
    if (handles.length === 0) return failure(404, "resource_not_found", `Resource not found: ${struct}`);
    const describe = (handle) => ({
      counter: String(this.#emitted(handle).length),
      guid: { id: { addr: handle.guid.account_address, creation_num: handle.guid.creation_number } },
    });
    const data = { fee_numerator: "15", ...Object.fromEntries(handles.map((one) => [one.field, describe(one)])) };
    return { body: { type: struct, data } };
  }

  events({ struct, field, handles, handle, limit, start }) {
    if (!handle && !struct) return { body: [] };
    if (handles.length === 0 && struct) return this.resource({ struct, handles });
    if (field === "fee_numerator") return failure(400, "invalid_input", "type is not a EventHandle struct");
    if (!handle) return failure(404, "struct_field_not_found", `Struct Field not found: ${field}`);
    const emitted = this.#emitted(handle);
    const page = start === undefined ? emitted.slice(-limit) : emitted.slice(start, start + limit);
    if (page.length === 0 || emitted.at(-1).version < this.oldest) return { body: [] };
    return page[0].version < this.oldest ? this.#pruned(page[0].version) : { body: page };
  }

  #emitted(handle) {
    return handle.events().filter((event) => event.version <= this.head);
  }

  #pruned(version, status = this.prunedStatus) {
    return status === 410
      ? failure(410, "version_pruned", `Ledger version(${version}) has been pruned`)
      : failure(500, "internal_error", "Failed to read from storage");
  }
}

function readRoute(chain, path) {
  const [root, first, second, third, struct, field] = path.split("/").filter(Boolean).map(decodeURIComponent);
  if (root !== "v1") return {};
  if (first === undefined) return { kind: "index" };
  if (first === "transactions" && second === undefined) return { kind: "transactions" };
  if (first === "transactions" && second === "by_version") return { kind: "transaction", version: Number(third) };
  if (first !== "accounts" || !["events", "resource"].includes(third)) return {};
  const account = shortAddress(second);
  if (third === "events" && field === undefined) {
    const isMeant = ({ guid }) => guid.account_address === account && guid.creation_number === struct;
    return { kind: "events", handles: [], handle: chain.handles.find(isMeant) };
  }
  const handles = chain.handles.filter((one) => one.account === account && one.struct === shortType(struct));
  return { kind: third, struct, field, handles, handle: handles.find((one) => one.field === field) };
}

function readRequest(chain, { url, headers }) {
  const { pathname, searchParams } = new URL(url, "http://node");
  const numbers = ["start", "limit"].filter((name) => searchParams.has(name));
  const paging = Object.fromEntries(numbers.map((name) => [name, Number(searchParams.get(name))]));
  return { url, headers, at: Date.now(), ...paging, ...readRoute(chain, pathname) };
}

/**
 * The options may be changed in `node.options` at any time:
 *   pageCap, oldest (the versions below it are pruned), lag (in versions), prunedStatus (410 or 500), apiKey,
 *   rateLimit: {calls, seconds}, and
 *   intercept(request, honest), which may be async and may give a reply {status, body, headers} in place of the
 *   node's. `honest(options)` is the reply of a node with some other options.
 *
 * Each of `node.requests` has a `kind` (index, transactions, transaction, resource or events), and whichever of
 * `start`, `limit`, `version` and `handle` apply. Once it is answered it has a `status`.
 */
export async function startAptosNode(chain, options = {}) {
  const waits = new Map();
  let window = { endsAt: 0 };
  const node = {
    chain,
    options,
    requests: [],
    /** Makes every page of the handle's events late. */
    delay: (handle, ms) => waits.set(handle, () => sleep(ms)),
    /** Holds them until the result is called. */
    hold(handle) {
      const { open, opened } = gate();
      waits.set(handle, () => opened);
      return open;
    },
  };

  function gatewayRefusal({ headers, at }) {
    const { apiKey, rateLimit } = node.options;
    if (apiKey && headers.authorization !== `Bearer ${apiKey}`) {
      return { status: 401, body: `Unauthorized: no key ${headers.authorization ?? "was given"}` };
    }
    if (!rateLimit) return undefined;
    if (at >= window.endsAt) window = { endsAt: at + 1000 * rateLimit.seconds, calls: 0 };
    if (++window.calls <= rateLimit.calls) return undefined;
    const limit = `${rateLimit.calls} compute units per ${rateLimit.seconds} seconds window`;
    return { status: 429, body: `Per anonymous IP rate limit exceeded. Limit: ${limit}.` };
  }

  async function replyTo(request) {
    const honest = (other) => {
      const answers = new Answers(chain, { ...node.options, ...other });
      const reply = answers.answer(request);
      return reply.status ? reply : { ...reply, headers: answers.headers() };
    };
    const refusal = gatewayRefusal(request);
    if (refusal) return refusal;
    await waits.get(request.handle)?.();
    return (await node.options.intercept?.(request, honest)) ?? honest();
  }

  const { url, close } = await serveHttp(async (incoming, response) => {
    if (incoming.method !== "GET") return response.writeHead(405).end();
    const request = readRequest(chain, incoming);
    node.requests.push(request);
    const { status = 200, body, headers } = await replyTo(request);
    const isText = typeof body === "string";
    request.status = status;
    response.writeHead(status, { "content-type": isText ? "text/plain" : "application/json", ...headers });
    response.end(isText ? body : JSON.stringify(body));
  });
  return Object.assign(node, { url: `${url}/v1`, close });
}
