// How much of real Ethereum blocks gets the right values with no ABI. Only logs on which every public
// declaration agrees can be judged.
import assert from "node:assert/strict";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { Chain } from "../../support/mocks/chain.mjs";
import { decodedEvents } from "../../support/events-table.mjs";
import { truth } from "../../support/oracle.mjs";
import { NEEDS_RECORDINGS, recordedBlocks, recordedLines } from "../../support/recordings.mjs";
import { setUp } from "../../support/rigs/rig.mjs";

// It holds a third of all the logs, nearly all of one kind, and would flatter any figure.
const MERGE_BLOCK = 15537394;

let judged;

/** The logs that can be judged, with their true parameters. */
function judgedLogs() {
  judged ??= recordedBlocks("blocks/ethereum").flatMap(({ number, logs }) =>
    logs.flatMap(({ address, topics, data }) => {
      const params = truth({ topics, data })?.params;
      return params ? [{ number, log: { address, topics, data }, params }] : [];
    }),
  );
  return judged;
}

/** Serves the recorded blocks' logs at consecutive heights, so that one run indexes them all. */
async function verdicts(t, logs, flags, signatures) {
  const numbers = [...new Set(logs.map(({ number }) => number))];
  const logsOf = (block) => logs.filter(({ number }) => number === block).map(({ log }) => log);
  const chain = new Chain({ logs: new Map(numbers.map((number, i) => [i + 1, logsOf(number)])) });
  const { db, index } = await setUp(t, { chain, signatures });
  await index(1, numbers.length, ...flags);

  const rows = await decodedEvents(db);
  assert.equal(rows.length, logs.length);
  return logs.map(({ number, params }, i) => {
    if (rows[i].decoding === "none") return { number, verdict: "undecoded" };
    return { number, verdict: isDeepStrictEqual(rows[i].params, params) ? "right" : "wrong", decoding: rows[i].decoding };
  });
}

function report(t, title, all) {
  const count = (wanted) => all.filter(({ verdict }) => verdict === wanted).length;
  const figures = { percent: (100 * count("right")) / all.length, wrong: count("wrong") };
  t.diagnostic(`${title}: ${figures.percent.toFixed(2)}% of ${all.length} right, ${figures.wrong} wrong`);
  return figures;
}

const ordinary = (items) => items.filter(({ number }) => number !== MERGE_BLOCK);

test("bare signatures give at least 99.7% of logs their true values", NEEDS_RECORDINGS, async (t) => {
  const all = await verdicts(t, judgedLogs(), ["--library", "off"], recordedLines("event-signatures.txt.gz"));
  assert.ok(report(t, "all blocks", all).percent >= 99.7);
  assert.ok(report(t, `without block ${MERGE_BLOCK}`, ordinary(all)).percent >= 99.7);
});

test("the library alone gets at least 93% of logs right, and none wrong", NEEDS_RECORDINGS, async (t) => {
  const all = await verdicts(t, ordinary(judgedLogs()), ["--fourbyte", "off"]);
  const { percent, wrong } = report(t, `without block ${MERGE_BLOCK}`, all);
  assert.ok(percent >= 93);
  assert.equal(wrong, 0);
  const doubted = all.filter(({ decoding }) => decoding === "guessed").length;
  t.diagnostic(`${doubted} are marked as guessed`);
  assert.ok(doubted < all.length / 100);
});
