// Silent faults of endpoints, by the weakest level that sees each. lies-trials.mjs gives their shape.
import { RpcError } from "../mocks/honest-answers.mjs";
import { knownChain } from "./lies-rig.mjs";
import * as lies from "../mocks/lies.mjs";
import { HOLDERS, TOKENS, tokenTraffic, topicOf, TRANSFER, word } from "../mocks/logs.mjs";
import { madeUpHash } from "../random.mjs";

const { balanced, blockOf, claimingHead, everyOther, inAllLogs, inSearches, lagging, losingLogs } = lies;

const transfer = (value, data = word(value)) => ({
  address: TOKENS[0],
  topics: [topicOf(TRANSFER), word(HOLDERS[0]), word(HOLDERS[1])],
  data,
});
const transfers = (count) => Array.from({ length: count }, (_, value) => transfer(value));
const withBlock = (special, logs) => () =>
  knownChain({ logs: (number) => (number === special ? logs : tokenTraffic()(number, 0)) });

// Few blocks have a matching log, so that a sample of blocks does not reveal a loss by luck.
const rareMatches = () =>
  knownChain({
    logs: (number) => [{ ...transfer(number), address: TOKENS[number % 10 === 5 ? 0 : 1] }],
  });

const capped = (most) => () => inSearches((logs) => logs.slice(0, most));
const cappedInBytes = (most) => () =>
  inSearches((logs) => {
    let bytes = 0;
    return logs.filter((log) => (bytes += log.data.length) <= most);
  });
const changing = (number, change) => (logs) =>
  logs.map((log) => (blockOf(log) === number ? { ...log, ...change } : log));
const isRangeSearch = (calls) => calls.some(({ blocks }) => blocks?.[0] < blocks?.[1]);
const pruned = losingLogs((number) => number < 50);

const LAGS = { "above finality": [180, [150, 200]], "below finality": [100, [70, 120]] };
const lagFaults = Object.entries(LAGS).flatMap(([where, [head, range]]) => {
  const fault = { chain: rareMatches, range, at: head + 5 };
  return [
    ...Object.entries(lies.BEYOND_HEAD).map(([habit, beyond]) => [
      `a node that lags ${where} and ${habit}`,
      { ...fault, manners: (chain) => claimingHead(lagging(chain, head, beyond)) },
    ]),
    [
      `a load balancer that alternates with a node that lags ${where}`,
      { ...fault, manners: (chain) => balanced(chain, claimingHead(lagging(chain, head)), everyOther()) },
    ],
  ];
});

const SEEN_AT_CHECKED = {
  ...Object.fromEntries(lagFaults),
  "a load balancer that sends searches of ranges to a node that lags": {
    chain: rareMatches,
    at: 105,
    manners: (chain) => balanced(chain, lagging(chain, 100), isRangeSearch),
  },
  "pruned history answered as []": { chain: rareMatches, at: 5, manners: () => pruned },
  "pruned history refused with code 4444": {
    manners: () => ({
      respond(call, honest) {
        if (call.blocks?.[0] < 50) throw new RpcError(4444, "pruned history unavailable");
        return honest();
      },
    }),
  },
  "[] for the newest blocks, whose headers it has": {
    chain: rareMatches,
    range: [150, 200],
    at: 195,
    manners: () => losingLogs((number) => number > 190),
  },
  "[] for every search": { chain: rareMatches, manners: () => inSearches(() => []) },
  "[] for every search by address": {
    chain: rareMatches,
    manners: () => inSearches((logs, { address }) => (address ? [] : logs)),
  },
  "a hidden cap of 7 logs": { manners: capped(7), recovers: true },
  "a hidden cap that keeps the last logs": {
    manners: () => inSearches((logs) => logs.slice(-7)),
    recovers: true,
  },
  "a hidden cap of 100 logs within one block": {
    chain: withBlock(60, transfers(130)),
    at: 60,
    manners: capped(100),
    recovers: true,
  },
  "a hidden cap of 37 logs within the only block": {
    chain: withBlock(60, transfers(45)),
    range: [60, 60],
    manners: capped(37),
    recovers: true,
  },
  "a hidden cap within one block, and no receipts": {
    chain: withBlock(60, transfers(130)),
    at: 60,
    manners: () => lies.withoutReceipts(capped(100)()),
  },
  "a stream marked as truncated": {
    chain: withBlock(60, transfers(30)),
    at: 60,
    manners: () => lies.truncatingStreams(9),
    recovers: true,
  },
  "logs out of order": { manners: () => inSearches((logs) => [...logs].reverse()), recovers: true },
  "logs given twice": { manners: () => inSearches((logs) => [...logs, ...logs]), recovers: true },
  "two different logs in one place": {
    manners: () => inSearches((logs) => [...logs, ...changing(5, { data: word(1) })(logs)]),
    chain: rareMatches,
    at: 5,
  },
  "logs out of range": {
    manners: (chain) => inSearches((logs) => [...logs, ...chain.at(125).logs]),
    chain: rareMatches,
  },
  "logs out of the filter": {
    manners: (chain) => ({
      respond: (call, honest) =>
        call.method === "eth_getLogs" && call.blocks ? chain.logsBetween(...call.blocks) : honest(),
    }),
  },
  "zero timestamps": {
    manners: () => inAllLogs((logs) => logs.map((log) => ({ ...log, blockTimestamp: "0x0" }))),
    recovers: true,
  },
  "logs of another fork above finality": {
    chain: rareMatches,
    range: [150, 200],
    at: 175,
    manners: () => inAllLogs(changing(175, { blockHash: madeUpHash("orphan"), data: word(1) })),
  },
};

// These need a proof: the replies are well formed, and the ends of each range are whole.
const SEEN_AT_BLOOM = {
  "the logs of one block lost": { at: 55, chain: rareMatches, manners: () => losingLogs((n) => n === 55) },
  "a block's first log left out": {
    chain: withBlock(55, transfers(3)),
    at: 55,
    manners: () => inAllLogs((logs) => logs.filter((log) => log.data !== word(0))),
  },
  "a hidden cap in bytes": {
    chain: withBlock(
      56,
      [0, 1, 2].map((i) => ({ ...transfer(i, "0x" + "ab".repeat(900)), topics: [word(i)] })),
    ),
    at: 56,
    manners: cappedInBytes(4000),
  },
  "logs of another fork below finality": {
    chain: rareMatches,
    at: 55,
    manners: () => inAllLogs(changing(55, { blockHash: madeUpHash("orphan") })),
  },
  "a false timestamp": {
    chain: rareMatches,
    at: 55,
    manners: () => inAllLogs(changing(55, { blockTimestamp: "0x5" })),
    recovers: true,
  },
  "a load balancer that sends every other search of a range to a pruned node": {
    chain: rareMatches,
    at: 5,
    manners(chain) {
      const isTurn = everyOther();
      return balanced(chain, pruned, (calls) => isRangeSearch(calls) && isTurn());
    },
  },
  "a load balancer that splits a batch between a node that lags and one that does not": {
    chain: rareMatches,
    at: 105,
    manners: (chain) => ({
      respond: (call, honest) =>
        isRangeSearch([call]) ? lagging(chain, 100).respond(call, honest) : honest(),
    }),
  },
  "an index of addresses that stops short of the head": {
    chain: rareMatches,
    at: 105,
    manners: () => inSearches((logs, { address }) => logs.filter((log) => !address || blockOf(log) < 100)),
  },
  "[] for a new block, filled in when it is asked for again": {
    chain: rareMatches,
    range: [150, 200],
    at: 195,
    manners() {
      let asked = 0;
      return inSearches((logs) => (logs.some((log) => blockOf(log) === 195) && asked++ === 0 ? [] : logs));
    },
  },
  "a hidden cap within the only block, and no receipts": {
    chain: withBlock(60, [...transfers(100), { ...transfer(0), topics: [word(1)] }]),
    range: [60, 60],
    manners: () => lies.withoutReceipts(capped(100)()),
  },
};

const SEEN_AT_RECEIPTS = {
  "a block's last log left out": {
    chain: withBlock(55, transfers(3)),
    at: 55,
    manners: () => inAllLogs((logs) => logs.filter((log) => log.data !== word(2))),
  },
  "altered data": { chain: rareMatches, at: 55, manners: () => inAllLogs(changing(55, { data: word(1) })) },
};

export const FAULTS = { checked: SEEN_AT_CHECKED, bloom: SEEN_AT_BLOOM, receipts: SEEN_AT_RECEIPTS };
