// A local Anvil chain that mines only when told to, so that the same calls always give the same blocks.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { Interface, JsonRpcProvider, toQuantity } from "ethers";

/** @typedef {import("./solidity.mjs").Artifact} Artifact */
/** @typedef {{address: string, abi: Interface}} Contract */

const CHAIN_ID = 31337;
const GENESIS_TIME = Date.UTC(2025, 0, 1) / 1000;
const BLOCK_SECONDS = 12;
const TRANSACTION_GAS = 5_000_000;
const BLOCK_GAS = 500_000_000;

/** The program itself: a kill would not reach it through the package's wrapper. */
function anvilPath() {
  const platform = `${process.platform}-${process.arch === "x64" ? "amd64" : process.arch}`;
  return createRequire(import.meta.url).resolve(`@foundry-rs/anvil-${platform}/bin/anvil`);
}

export class Anvil {
  /** @type {string[]} */
  #pending = [];
  #provider;
  head = 0;
  /** Is added to the time of each later block. */
  secondsSkipped = 0;

  /**
   * @param {string} url
   * @param {() => void} stop
   */
  constructor(url, stop) {
    this.url = url;
    this.stop = stop;
    this.#provider = new JsonRpcProvider(url, CHAIN_ID, { staticNetwork: true, batchMaxCount: 1 });
  }

  /** @returns {Promise<Anvil>} */
  static start() {
    const flags = `--host 127.0.0.1 --port 0 --chain-id ${CHAIN_ID} --no-mining --order fifo
      --timestamp ${GENESIS_TIME} --gas-limit ${BLOCK_GAS}`.split(/\s+/);
    const child = spawn(anvilPath(), flags, { env: {}, stdio: ["ignore", "pipe", "inherit"] });
    const stop = () => void child.kill("SIGKILL");
    process.on("exit", stop);
    return new Promise((resolve, reject) => {
      child.on("error", reject).on("exit", () => reject(new Error("Anvil ended before it was listening")));
      createInterface(child.stdout).on("line", (line) => {
        const [, address] = /Listening on (\S+)/.exec(line) ?? [];
        if (address) resolve(new Anvil(`http://${address}`, stop));
      });
    });
  }

  /**
   * @param {string} method
   * @param {unknown[]} params
   * @returns {Promise<any>}
   */
  rpc(method, ...params) {
    return this.#provider.send(method, params);
  }

  /**
   * Mines a block of its own.
   * @param {string} from
   * @param {Artifact} artifact
   * @param {unknown[]} args
   * @returns {Promise<Contract>}
   */
  async deploy(from, artifact, ...args) {
    const abi = new Interface(artifact.abi);
    await this.#submit({ from, data: artifact.bytecode + abi.encodeDeploy(args).slice(2) });
    return { address: (await this.mine()).at(-1).contractAddress, abi };
  }

  /**
   * Adds a call to the next block.
   * @param {string} from
   * @param {Contract} contract
   * @param {string} name
   * @param {unknown[]} args
   */
  send(from, contract, name, ...args) {
    return this.#submit({ from, to: contract.address, data: contract.abi.encodeFunctionData(name, args) });
  }

  /** @returns {Promise<any[]>} The block's receipts. Throws unless every pending call succeeded in it. */
  async mine() {
    this.head += 1;
    await this.rpc("evm_mine", GENESIS_TIME + this.head * BLOCK_SECONDS + this.secondsSkipped);
    const hashes = this.#pending.splice(0);
    const receipts = await Promise.all(hashes.map((hash) => this.rpc("eth_getTransactionReceipt", hash)));
    if (receipts.some((receipt) => receipt?.status !== "0x1")) {
      throw new Error(`a transaction failed in block ${this.head}`);
    }
    return receipts;
  }

  /** @param {{from: string, to?: string, data: string}} transaction */
  async #submit(transaction) {
    const gas = toQuantity(TRANSACTION_GAS);
    this.#pending.push(await this.rpc("eth_sendTransaction", { ...transaction, gas }));
  }
}
