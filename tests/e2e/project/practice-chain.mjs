// The chain of docs/start/analyst.md and concepts.md: a token on Anvil, with a week of transfers that is the same every time.
//   node tests/e2e/project/practice-chain.mjs [PORT]      serves it until Ctrl-C, by default on port 8545
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { WeiPerEther } from "ethers";
import { Anvil } from "../../../demo/anvil.mjs";
import { compile } from "../../../demo/solidity.mjs";

const TRANSFERS_BY_DAY = [4, 7, 12, 9, 15, 6, 3];
const DAY_SECONDS = 86_400;
const BLOCKS_UNTIL_FINAL = 64;

const source = readFileSync(new URL("../../../demo/contracts/Token.sol", import.meta.url), "utf8");
const anvil = await Anvil.start();
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit());

const [owner, ...holders] = (await anvil.rpc("eth_accounts")).slice(0, 6);
const token = await anvil.deploy(owner, compile({ "Token.sol": source }).Token, "GOLD", 1_000_000n * WeiPerEther);
let sent = 0;
for (const transfers of TRANSFERS_BY_DAY) {
  for (let i = 0; i < transfers; i++, sent++) {
    await anvil.send(owner, token, "transfer", holders[sent % holders.length], BigInt(50 + ((sent * 37) % 200)) * WeiPerEther);
    await anvil.mine();
  }
  anvil.secondsSkipped += DAY_SECONDS;
}
for (let i = 0; i < BLOCKS_UNTIL_FINAL; i++) await anvil.mine();

// Anvil has a port of its own choosing. The page's port opens only now, so that nobody reads a part of the week.
const front = createServer((asked, answer) => {
  const forwarded = request(anvil.url, { method: asked.method, headers: asked.headers }, (reply) =>
    reply.pipe(answer.writeHead(reply.statusCode, reply.headers)),
  );
  asked.pipe(forwarded.on("error", () => answer.destroy()));
});
const port = Number(process.argv[2] ?? 8545);
front.listen(port, "127.0.0.1", () => console.log(`GOLD is at ${token.address}, on http://127.0.0.1:${port}`));
