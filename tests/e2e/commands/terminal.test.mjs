import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { test } from "node:test";
import { assertStatus, BINARY, runEthidx } from "../../support/ethidx.mjs";
import { topicOf, TRANSFER } from "../../support/mocks/logs.mjs";
import { stallAt } from "../../support/mocks/manners.mjs";
import { setUp, tokenChain } from "../../support/rigs/rig.mjs";
import { waitUntil } from "../../support/wait.mjs";

const FLAGS = `from to chain rpc db schema data-dir workers address event topic1 topic2 topic3 stream abi
  library fourbyte log-level log-file`.split(/\s+/);
const COMMANDS = ["status", "redecode", "signatures import", "drop", "sql", "migrate"];
const PROGRESS = /\d%.*\/s.*left/;

const chain = tokenChain({ head: 1100 });
const number = (value) => new RegExp(`\\b(${value}|${value.toLocaleString("en")})\\b`);

/** Keeps a run going until it has shown its progress on the given stream. */
async function runShowingProgress(t, stream, options) {
  const stall = stallAt(990);
  const rig = await setUp(t, { chain, manners: stall });
  const run = rig.start(["--from", 1, "--to", 1000], options?.(rig));
  await waitUntil("progress is shown", () => PROGRESS.test(run[stream]) || !run.running);
  stall.release();
  return assertStatus(await run.finished, 0);
}

test("--help lists the commands and flags, with examples", async () => {
  const { stdout, stderr } = assertStatus(await runEthidx(["--help"]), 0);
  assert.equal(stderr, "");
  for (const word of [...FLAGS.map((flag) => "--" + flag), ...COMMANDS])
    assert.ok(stdout.includes(word), word);
  assert.match(stdout, /examples?:?\n[^]*ethidx --from \S+ --to \S+/i);
});

test("off a terminal, progress is plain lines on stderr with the rate and the time left", async (t) => {
  const { stdout, stderr } = await runShowingProgress(t, "stderr");
  assert.match(stderr, PROGRESS);
  assert.doesNotMatch(stdout, PROGRESS);
  assert.doesNotMatch(stdout + stderr, /[\r\x1b]/);
});

test("on a terminal, progress is a bar that is redrawn in place", async (t) => {
  const { stdout: screen } = await runShowingProgress(t, "stdout", ({ folder }) => {
    const binary = folder.write(
      "on-terminal",
      '#!/bin/sh\nexec script -qec "\\"\\$ETHIDX\\" $*" /dev/null\n',
    );
    chmodSync(binary, 0o755);
    return { binary, env: { ETHIDX: BINARY, TERM: "xterm" } };
  });
  assert.match(screen, PROGRESS);
  assert.match(screen, /\r(?!\n)/);
});

test("the summary counts the events, commonest first, and suggests a query that works", async (t) => {
  const { index, succeed } = await setUp(t, { chain });
  const { stdout } = await index(1, 700);
  const logs = chain.logsBetween(1, 700);
  assert.match(stdout, number(logs.length));
  const transfers = logs.filter((log) => log.topics[0] === topicOf(TRANSFER)).length;
  assert.match(
    stdout.split("\n").find((line) => line.includes("Transfer")),
    number(transfers),
  );
  assert.match(stdout, /Transfer[^]*Approval/);

  const suggestion = stdout.split("\n").find((line) => line.startsWith("  ethidx sql"));
  const words = execFileSync("sh", ["-c", `printf '%s\\0' ${suggestion}`], { encoding: "utf8" }).split("\0");
  assert.match((await succeed(words.slice(1, -1))).stdout, /\([1-9]\d* rows?\)/);
});
