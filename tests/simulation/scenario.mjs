// What a seed picks before the run starts: the chain, the streams, the pool and the kind of run.
import { FAST } from "../support/rigs/follow-rig.mjs";
import { APPROVAL, HOLDERS, TOKENS, topicOf, TRANSFER, word } from "../support/mocks/logs.mjs";

const UNKNOWN_CHAIN = { id: 31337, name: "made-up" };

/** As a section of the config file has them. */
const FILTERS = {
  all: {},
  token: { address: [TOKENS[0]] },
  two_tokens: { address: [TOKENS[1], TOKENS[2]], event: [TRANSFER] },
  approvals: { event: [APPROVAL] },
  holder: { event: [TRANSFER], topic1: [word(HOLDERS[0])] },
};

/** The same filter, as eth_getLogs takes it. */
export const searchOf = ({ address, event, topic1 }) => ({ address, topics: [event?.map(topicOf), topic1] });

export function pickStream(random, { head }, taken) {
  const name = random.pick(Object.keys(FILTERS).filter((candidate) => !(candidate in taken)));
  return name && { [name]: { ...FILTERS[name], from: 1 + random.pick([0, random.below(head >> 1)]) } };
}

export function pickScenario(random) {
  const chain = {
    ...random.pick([FAST, FAST, UNKNOWN_CHAIN]),
    head: random.pick([80, 200, 600]),
    finality: random.pick([12, 32]),
    mostLogs: random.pick([2, 6, 20]),
    logTimestamps: random.pick([true, false]),
  };
  const main = { ...FILTERS[random.pick(["all", "token", "two_tokens"])], from: 1 + random.below(20) };
  const streams = { main };
  for (let more = random.below(3); more > 0; more--) Object.assign(streams, pickStream(random, chain, streams));
  const nodes = 1 + random.below(4);
  return {
    chain,
    streams,
    verify: random.pick([undefined, undefined, undefined, undefined, "receipts", "checked"]),
    nodes,
    // Two that told the same lie would confirm each other.
    liar: random.below(nodes),
    // Every node cuts its searches short after this many logs, and does not say so.
    cap: random.pick([undefined, undefined, 9]),
    dev: random.pick([true, false]),
    sockets: random.pick([true, false]),
    follows: random.pick([true, true, false]),
    workerProcesses: random.pick([0, 0, 0, 2]),
    faults: 6 + random.below(10),
  };
}
