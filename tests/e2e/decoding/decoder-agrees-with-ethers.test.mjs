// Logs that solc or ethers encoded are indexed with --abi, and the rows are compared with ethers.
import assert from "node:assert/strict";
import { test } from "node:test";
import testcases from "@ethersproject/testcases";
import { AbiCoder, EventFragment, ParamType } from "ethers";
import { Chain } from "../../support/mocks/chain.mjs";
import { decodedEvents } from "../../support/events-table.mjs";
import { decode } from "../../support/oracle.mjs";
import { madeUpAddress, madeUpHash, seededRandom } from "../../support/random.mjs";
import { setUp } from "../../support/rigs/rig.mjs";
import { times } from "../../support/lists.mjs";

const LOGS_PER_BLOCK = 100;
const ANONYMOUS_CONTRACTS = 8;
const coder = AbiCoder.defaultAbiCoder();

// A case is {inputs, words, data}, where `words` are the topics of the indexed inputs.

/** Each case gets its own name, or the ABI could not tell cases that differ only in what is indexed. */
function eventOf({ inputs, words, data }, name, address, anonymous) {
  const entry = { type: "event", name, anonymous, inputs };
  const fragment = EventFragment.from(entry);
  const log = { address, topics: anonymous ? words : [fragment.topicHash, ...words], data };
  return { entry, log, text: fragment.format("full"), params: decode(fragment, log) };
}

/** Indexes each contract's events with its own ABI. */
async function assertRowsAgree(t, contracts) {
  const blocks = new Map();
  const ranges = contracts.map((events) => {
    const first = blocks.size + 1;
    const logs = events.map(({ log }) => log);
    while (logs.length > 0) blocks.set(blocks.size + 1, logs.splice(0, LOGS_PER_BLOCK));
    return [first, blocks.size];
  });
  const chain = new Chain({ logs: blocks, head: blocks.size + 100 });
  const { db, folder, index } = await setUp(t, { chain });
  for (const [i, events] of contracts.entries()) {
    const abi = folder.write(`contract${i}.json`, JSON.stringify(events.map(({ entry }) => entry)));
    await index(...ranges[i], "--abi", abi, "--address", events[0].log.address, "--fourbyte", "off");
  }

  const [events, rows] = [contracts.flat(), await decodedEvents(db)];
  assert.equal(rows.length, events.length);
  for (const [i, { text, entry, params }] of events.entries()) {
    const stored = { text, name: rows[i].event_name, decoding: rows[i].decoding, params: rows[i].params };
    assert.deepEqual(stored, { text, name: entry.name, decoding: "abi", params });
  }
  t.diagnostic(`${events.length} logs agree`);
}

/** Events go into ABIs of this many, since each becomes a view. */
const EVENTS_PER_ABI = 500;

function namedContracts(cases) {
  const fitting = cases.filter(({ words }) => words.length < 4);
  return Array.from({ length: Math.ceil(fitting.length / EVENTS_PER_ABI) }, (_, contract) =>
    fitting
      .slice(contract * EVENTS_PER_ABI, (contract + 1) * EVENTS_PER_ABI)
      .map((one, i) => eventOf(one, `Case${contract}x${i}`, madeUpAddress("named", contract), false)),
  );
}

/** Only the number of topics tells anonymous events apart for certain, so a contract gets one of each. */
function anonymousContracts(cases) {
  const byTopics = [0, 1, 2, 3, 4].map((count) => cases.filter(({ words }) => words.length === count));
  return Array.from({ length: ANONYMOUS_CONTRACTS }, (_, contract) =>
    byTopics
      .filter((alike) => alike.length > 0)
      .map((alike) => alike[Math.floor((contract * alike.length) / ANONYMOUS_CONTRACTS)])
      .map((one, i) => eventOf(one, `Hidden${contract}x${i}`, madeUpAddress("anonymous", contract), true)),
  );
}

test("events that solc emitted", async (t) => {
  const cases = testcases.loadTests("contract-events").map(({ interface: abi, topics, data }) => {
    const { inputs, anonymous } = JSON.parse(abi).find(({ name }) => name === "testEvent");
    return { inputs, words: topics.slice(anonymous ? 0 : 1), data };
  });
  await assertRowsAgree(t, [...namedContracts(cases), ...anonymousContracts(cases)]);
});

for (const suite of ["contract-interface", "contract-interface-abi2"]) {
  test(`values that solc returned, as the data of logs: ${suite}`, async (t) => {
    const cases = testcases.loadTests(suite).map(({ types, result }) => ({
      inputs: JSON.parse(types).map((type) => JSON.parse(ParamType.from(type).format("json"))),
      words: [],
      data: result,
    }));
    await assertRowsAgree(t, namedContracts(cases));
  });
}

const LETTERS = [...'aZ0 ,[]"\\/\0\b\t\n\f\r\x1f\x7f\u00e9\u2028\u20ac\u{1f600}'];

function randomType(random, depth) {
  const inner = () => randomType(random, depth - 1);
  const width = 1 + random.below(32);
  const sized = [`bytes${width}`, `uint${8 * width}`, `int${8 * width}`];
  const elementary = ["address", "bool", "string", "bytes", ...sized];
  return random.pick([
    ...elementary.map((type) => () => type),
    ...(depth > 0 ? [() => `${inner()}[]`, () => `${inner()}[${1 + random.below(3)}]`] : []),
    ...(depth > 0 ? [() => `(${times(1 + random.below(3), inner)})`] : []),
  ])();
}

function randomHex(random, bytes) {
  const hashes = times(Math.ceil(bytes / 32), () => madeUpHash(random.below(2 ** 40)).slice(2));
  return "0x" + hashes.join("").slice(0, 2 * bytes);
}

function randomInteger(random, bits, signed) {
  const top = 1n << BigInt(bits - 1);
  const anySize = BigInt(randomHex(random, 1 + random.below(bits / 8)));
  const value = random.pick([0n, -1n, top, top - 1n, 10n ** BigInt(random.below(78)), anySize, -anySize]);
  return signed ? BigInt.asIntN(bits, value) : BigInt.asUintN(bits, value);
}

function randomValue(random, type) {
  const length = type.arrayLength < 0 ? random.below(4) : type.arrayLength;
  if (type.isArray()) return times(length, () => randomValue(random, type.arrayChildren));
  if (type.isTuple()) return type.components.map((component) => randomValue(random, component));
  const [, family, size] = type.type.match(/^(\D+)(\d*)$/);
  if (family === "bool") return random.below(2) === 1;
  if (family === "address") return randomHex(random, 20);
  if (family === "bytes") return randomHex(random, size ? Number(size) : random.below(70));
  if (family === "string") return times(random.below(40), () => random.pick(LETTERS)).join("");
  return randomInteger(random, Number(size), family === "int");
}

function randomCase(seed) {
  const random = seededRandom("declaration", seed);
  const count = seed % 10 === 0 ? 19 + random.below(15) : random.below(7);
  const types = times(count, () => ParamType.from(randomType(random, 3)));
  const indexed = new Set(times(random.below(6), () => random.below(count)).slice(0, 4));
  const encode = (some) => coder.encode(some, some.map((type) => randomValue(random, type)));
  const isWord = (type) => /^(address|bool|u?int\d+|bytes\d+)$/.test(type.type);
  const inputOf = (type, i) => ({ ...JSON.parse(type.format("json")), name: `p${i}`, indexed: indexed.has(i) });
  const topicOf = (type) => (isWord(type) ? encode([type]) : randomHex(random, 32));
  return {
    inputs: types.map(inputOf),
    words: types.filter((_, i) => indexed.has(i)).map(topicOf),
    data: encode(types.filter((_, i) => !indexed.has(i))),
  };
}

test("seeded random declarations and values", async (t) => {
  const cases = times(1000, randomCase);
  assert.ok(cases.some(({ inputs }) => inputs.length > 20) && cases.some(({ words }) => words.length === 4));
  await assertRowsAgree(t, [...namedContracts(cases), ...anonymousContracts(cases)]);
});
