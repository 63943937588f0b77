// Real contracts on Anvil, behind a front that counts the calls and can play another kind of node.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { Interface } from "ethers";
import { Anvil } from "../../../demo/anvil.mjs";
import { compile } from "../../../demo/solidity.mjs";
import { assertStatus, REPOSITORY } from "../ethidx.mjs";
import { sendJson, serveHttp } from "../loopback.mjs";
import { Chain } from "../mocks/chain.mjs";
import { startExplorer } from "../mocks/explorer.mjs";
import { RpcError } from "../mocks/honest-answers.mjs";
import { setUpFollower } from "./follow-rig.mjs";

const require = createRequire(import.meta.url);
const STATE_METHODS = ["eth_call", "eth_getCode", "eth_getStorageAt", "eth_getTransactionCount"];
export const MULTICALL = "0xca11bde05977b3631167028862be2a173976ca11";

/** The contracts of files in the repository, by name. They may import OpenZeppelin's. */
export function compileFiles(...paths) {
  const sources = {};
  function add(name, path) {
    if (name in sources) return;
    sources[name] = readFileSync(path, "utf8");
    for (const [, target] of sources[name].matchAll(/^import [^"]*"([^"]+)"/gm)) {
      const imported = target.startsWith(".") ? join(dirname(name), target) : target;
      add(imported, require.resolve(imported));
    }
  }
  for (const path of paths) add(path, join(REPOSITORY, path));
  return compile(sources);
}

export function uniswapArtifact(name) {
  const { abi, bytecode } = require(`@uniswap/v2-core/build/${name}.json`);
  return { abi, bytecode: "0x" + bytecode };
}

/** The height whose state a call reads: Infinity for the newest, and undefined if it reads none. */
export async function heightRead({ method, params }, anvil) {
  if (!STATE_METHODS.includes(method)) return undefined;
  const block = params.at(-1);
  if (block.blockHash) return Number((await anvil.rpc("eth_getBlockByHash", block.blockHash, false))?.number);
  return block === "latest" ? Infinity : Number(block);
}

/** A `respond` for a node that has no state below `oldest`. `lack(call)` gives its answer there. */
export function pruned(oldest, lack = () => new RpcError(-32000, "missing trie node 1a2b (path )")) {
  return async (call, honest, anvil) => ((await heightRead(call, anvil)) < oldest ? lack(call) : honest());
}

/** `front.respond(call, honest, anvil)` may return an RpcError. `front.anvil` may be replaced, or be null for an outage. */
async function startFront(t, anvil) {
  const front = { anvil, calls: [], respond: (_, honest) => honest() };
  async function answer(call) {
    front.calls.push(call);
    async function honest(asked = call) {
      const headers = { "content-type": "application/json" };
      const { result, error } = await (await fetch(front.anvil.url, { method: "POST", headers, body: JSON.stringify(asked) })).json();
      return error ? new RpcError(error.code, error.message, error.data) : result;
    }
    const result = await front.respond(call, honest, front.anvil);
    const { code, message, data } = result ?? {};
    return { jsonrpc: "2.0", id: call.id, ...(result instanceof RpcError ? { error: { code, message, data } } : { result }) };
  }
  const { url, close } = await serveHttp(async (request, response) => {
    try {
      const body = await json(request);
      sendJson(response, await (Array.isArray(body) ? Promise.all(body.map(answer)) : answer(body)));
    } catch {
      response.destroy();
    }
  });
  t.after(close);
  return Object.assign(front, { url, count: (method) => front.calls.filter((call) => call.method === method).length });
}

/** Servers and processes end with the test `t`. */
export async function setUpAnvil(t) {
  const anvil = await Anvil.start();
  t.after(anvil.stop);
  const [front, explorer] = [await startFront(t, anvil), await startExplorer(t)];
  const rig = await setUpFollower(t, { chain: new Chain({ chainId: 31337 }) });
  const accounts = await anvil.rpc("eth_accounts");
  const withFlags = (args) => [
    ...args.flat(),
    ...Object.entries({ "--rpc": front.url, "--explorer": explorer.url }).filter(([flag]) => !args.flat().includes(flag)).flat(),
  ];

  /** Returns {address, abi, block, transaction, verify(name, more)}. */
  async function deploy(artifact, ...args) {
    const contract = await front.anvil.deploy(accounts[0], artifact, ...args);
    const { number, transactions } = await front.anvil.rpc("eth_getBlockByNumber", "latest", false);
    const deployment = { block: Number(number), transaction: transactions.at(-1) };
    const verify = (name, more) => explorer.contracts.set(contract.address, { name, abi: artifact.abi, ...deployment, ...more });
    return { ...contract, ...deployment, verify };
  }

  return {
    ...rig,
    ...{ anvil, front, explorer, accounts, deploy },
    addFront: () => startFront(t, anvil),
    /** These three add --rpc and --explorer, unless the flags have them. */
    begin: (...args) => rig.start(withFlags(args)),
    attempt: (...args) => rig.run(withFlags(args)),
    index: async (...args) => assertStatus(await rig.run(withFlags(["--to", "latest", ...args])), 0),
    at: (address, artifact) => ({ address: address.toLowerCase(), abi: new Interface(artifact.abi) }),
    send: (contract, name, ...args) => front.anvil.send(accounts[0], contract, name, ...args),
    /** The same, and mines it. */
    async transact(contract, name, ...args) {
      await front.anvil.send(accounts[0], contract, name, ...args);
      return front.anvil.mine();
    },
    async mine(blocks) {
      for (let i = 0; i < blocks; i++) await front.anvil.mine();
    },
    async rollBack(depth) {
      await anvil.rpc("anvil_rollback", depth);
      anvil.head -= depth;
      // Otherwise the same empty blocks would come again.
      anvil.secondsSkipped += 1;
    },
    async read(contract, name, args = [], block = anvil.head) {
      const data = contract.abi.encodeFunctionData(name, args);
      const results = contract.abi.decodeFunctionResult(name, await anvil.rpc("eth_call", { to: contract.address, data }, "0x" + block.toString(16)));
      return results.length === 1 ? results[0] : [...results];
    },
    /** Each row as an array. */
    rows: async (text, values) => (await rig.db.query(text.replaceAll("decoded.", `${rig.schema}_decoded.`), values)).map(Object.values),
  };
}
