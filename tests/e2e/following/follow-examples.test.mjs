// The files in conf/, run against nodes on loopback.
import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";
import { Chain } from "../../support/mocks/chain.mjs";
import { REPOSITORY } from "../../support/ethidx.mjs";
import { FOLLOWERS_AT_ONCE, setUpFollower } from "../../support/rigs/follow-rig.mjs";
import { eventLog, HOLDERS, TOKENS, TRANSFER } from "../../support/mocks/logs.mjs";
import { madeUpAddress } from "../../support/random.mjs";

const CHILD = madeUpAddress("child");
const transferOf = (token) => eventLog(token, TRANSFER, [HOLDERS[0], HOLDERS[1], 5]);
const poolCreated = (factory) =>
  eventLog(factory, "PoolCreated(address indexed, address indexed, uint24 indexed, int24, address)", [
    TOKENS[0],
    TOKENS[1],
    500,
    10,
    CHILD,
  ]);
const pairCreated = (factory) =>
  eventLog(factory, "PairCreated(address indexed, address indexed, address, uint256)", [
    TOKENS[0],
    TOKENS[1],
    CHILD,
    1,
  ]);

const UNISWAP = "0x1f98431c8ad98523631ae4a59f267346ea31f984";
const PANCAKESWAP = "0xca143ce32fe78f1f7019d7d551a6402fc5350c73";
const USDC = transferOf("0xa0b86991c6218b36c1d19d4a2e9eb0ce3606eb48");
const EXAMPLES = [
  {
    file: "ethereum.toml",
    chainId: 1,
    wanted: [USDC, eventLog(CHILD, "Initialize(uint160, int24)", [1, 0]), poolCreated(UNISWAP)],
  },
  {
    file: "bsc.toml",
    chainId: 56,
    wanted: [
      transferOf("0x55d398326f99059ff775485246999027b3197955"),
      eventLog(CHILD, "Sync(uint112, uint112)", [1, 2]),
      pairCreated(PANCAKESWAP),
    ],
    others: [transferOf(CHILD)],
  },
  { file: "ethidx.toml", name: "ethereum", chainId: 1, wanted: [USDC] },
  {
    file: "ethidx.toml",
    name: "base",
    chainId: 8453,
    wanted: [transferOf("0x4200000000000000000000000000000000000006")],
  },
];

// Just after the oldest factory of the examples.
const [BUSY_BLOCK, HEAD] = [12_369_640, 12_369_660];

describe("the examples", FOLLOWERS_AT_ONCE, () => {
  for (const { file, name, chainId, wanted, others = [] } of EXAMPLES) {
    test(`conf/${file} stores what it describes on chain ${chainId}`, async (t) => {
      const logs = new Map([[BUSY_BLOCK, [...wanted, ...others, transferOf(TOKENS[2])]]]);
      const chain = new Chain({ chainId, head: HEAD, finality: 10, sparse: true, bodies: true, logs });
      // Built upwards, so that the blocks near the head link.
      for (let number = HEAD - 50; number <= HEAD; number++) chain.at(number);
      const { db, node, start, eventually, assertLogs } = await setUpFollower(t, { chain });
      const only = name ? ["--chain", name] : [];
      start(["--config", join(REPOSITORY, "conf", file), "--rpc", node.url, ...only]);
      await eventually(async () => {
        await assertLogs(chain.expectedLogs(BUSY_BLOCK, BUSY_BLOCK).slice(0, wanted.length));
        assert.equal(await db.value("select count(*) from gaps"), 0);
      });
      assert.deepEqual(await db.column("select url from rpcs where url !~ '127.0.0.1'"), []);
    });
  }
});
