// The yardstick's race, three times over: against the fastest peer, with latency and without, and from 500 blocks to 5,000.
//   node bench/race.mjs [--yardstick FOLDER] [--peer NAME]... [peers] [latency] [scale]
// It needs what the yardstick does: root, Node 22, and 8 GB of memory.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { BINARY, REPOSITORY } from "../tests/support/ethidx.mjs";
import { median, ROUNDS } from "./statistics.mjs";

/** @typedef {Record<string, Record<string, number | boolean>>} Results By contender and column. */

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    yardstick: { type: "string", default: join(REPOSITORY, "../shared/yardstick") },
    peer: { type: "string", multiple: true, default: ["envio", "subsquid"] },
  },
});
const JOBS = ["ethidx", "ethidx-all"];
const parts = positionals.length ? positionals : ["peers", "latency", "scale"];
const yardstick = join(tmpdir(), "ethidx-bench", "yardstick");

// The peers are installed into a copy, which is kept for the next run.
function install() {
  if (existsSync(join(yardstick, "../data"))) return;
  mkdirSync(yardstick, { recursive: true });
  cpSync(options.yardstick, yardstick, { recursive: true });
  execFileSync("npm", ["install", "--engine-strict", "--no-audit"], { cwd: yardstick, stdio: "inherit" });
  symlinkSync(resolve(options.yardstick, "../data"), join(yardstick, "../data"));
}

/**
 * @param {number} blocks
 * @param {string[]} contenders
 * @param {number} latencyMs
 * @returns {Results}
 */
function race(blocks, contenders, latencyMs = 0) {
  const words = ["--blocks", String(blocks), "--latency", String(latencyMs), "--ethidx", BINARY, ...contenders];
  const output = execFileSync(join(yardstick, "race"), words, { encoding: "utf8" });
  const results = JSON.parse(output.trim().split("\n").at(-1));
  for (const [name, { right }] of Object.entries(results)) assert.ok(right, `the rows of ${name} are wrong`);
  return results;
}

/** @returns {{stolen: number, all: number}} The machine's CPU ticks so far, and those that its host gave to others. */
function cpuTicks() {
  const ticks = readFileSync("/proc/stat", "utf8").split(/\s+/, 9).slice(1).map(Number);
  return { stolen: ticks.at(-1), all: ticks.reduce((sum, count) => sum + count) };
}

/**
 * Prints the median of each figure, and its range.
 * @param {() => Record<string, number>} measure
 */
function report(measure) {
  const rounds = Array.from({ length: ROUNDS }, () => {
    const [before, figures, after] = [cpuTicks(), measure(), cpuTicks()];
    return { ...figures, "% of the CPU stolen": (100 * (after.stolen - before.stolen)) / (after.all - before.all) };
  });
  /** @param {number} value */
  const shown = (value) => +value.toPrecision(3);
  const rows = Object.keys(rounds[0]).map((name) => {
    const values = rounds.map((round) => round[name]);
    return [name, { median: shown(median(values)), least: shown(Math.min(...values)), most: shown(Math.max(...values)) }];
  });
  console.table(Object.fromEntries(rows));
}

/**
 * @param {number} latencyMs
 * @returns {Record<string, number>}
 */
function againstPeers(latencyMs) {
  const results = race(2000, [...JOBS, ...options.peer], latencyMs);
  const fastestPeer = Math.max(...options.peer.map((peer) => results[peer]["rows/s"]));
  const times = results.ethidx["rows/s"] / fastestPeer;
  const figures = {
    "ethidx: times the fastest peer": times,
    "PostgreSQL alone: times the fastest peer": times / results.ethidx["of ceiling"],
  };
  for (const [name, result] of Object.entries(results)) {
    for (const column of ["rows/s", "of ceiling", "peak MB", "RPC calls"]) {
      if (column in result) figures[`${name}: ${column}`] = result[column];
    }
  }
  return figures;
}

/** @returns {Record<string, number>} */
function withTenTimesTheBlocks() {
  const [few, many] = [race(500, JOBS), race(5000, JOBS)];
  const figures = {};
  for (const job of JOBS) {
    for (const column of ["rows/s", "peak MB"]) {
      figures[`${job}: ${column} at 500 blocks`] = few[job][column];
      figures[`${job}: ${column} at 5,000`] = many[job][column];
      figures[`${job}: ${column}, ratio`] = many[job][column] / few[job][column];
    }
  }
  return figures;
}

install();
if (parts.includes("peers")) report(() => againstPeers(0));
if (parts.includes("latency")) report(() => againstPeers(200));
if (parts.includes("scale")) report(withTenTimesTheBlocks);
process.exit(0);
