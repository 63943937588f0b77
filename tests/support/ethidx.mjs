// Runs the binary, cut off from the user's settings and from every public service.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { serveHttp } from "./loopback.mjs";
import { tempFolder } from "./temp-folder.mjs";

export const REPOSITORY = fileURLToPath(new URL("../../", import.meta.url));
export const BINARY = resolve(process.env.ETHIDX_BIN ?? join(REPOSITORY, "build/release/ethidx"));

const sanitizerOptions = Object.fromEntries(Object.entries(process.env).filter(([name]) => name.endsWith("SAN_OPTIONS")));
/** A sanitizer takes memory and time of its own, so that caps on those mean nothing. */
export const IS_SANITIZED = Object.keys(sanitizerOptions).length > 0;

const TIME_LIMIT_MS = 120_000;
const home = tempFolder().path;

// The endpoint of a test that names none, and the proxy for any host but loopback.
const deadEnd = await serveHttp((request) => request.destroy());

function isolatingFlags(args, env, listens) {
  const named = (...names) => names.some((name) => args.includes(name) || name in env);
  return [
    named("--rpc", "--rpcs", "ETH_RPC_URL", "ETHIDX_RPCS") ? [] : ["--rpc", deadEnd.url],
    named("--fourbyte", "FOURBYTE_API_URL") ? [] : ["--fourbyte", "off"],
    named("--explorer", "ETHIDX_EXPLORER") ? [] : ["--explorer", "off"],
    named("--data-dir", "XDG_DATA_HOME") ? [] : ["--data-dir", join(home, "data")],
    listens || named("--listen") ? [] : ["--listen", "off"],
  ].flat();
}

function cleanEnvironment(env) {
  const proxy = { all_proxy: deadEnd.url, no_proxy: "127.0.0.1" };
  return { PATH: process.env.PATH, HOME: home, LANG: "C.UTF-8", ...proxy, ...sanitizerOptions, ...env };
}

/**
 * Returns {stdout, stderr, running, pid, kill(signal), finished}. The first three are live, and `finished`
 * resolves to {status, signal, stdout, stderr, command}. With `listens` it may take the default port.
 * Other options, such as uid, go to spawn.
 */
export function startEthidx(args, settings = {}) {
  const { env = {}, input = "", binary = BINARY, listens, timeLimitMs = TIME_LIMIT_MS, ...options } = settings;
  const all = [...args.map(String), ...isolatingFlags(args, env, listens)];
  const child = spawn(binary, all, { cwd: home, env: cleanEnvironment(env), ...options });
  setTimeout(() => child.kill("SIGKILL"), timeLimitMs).unref();
  const run = { stdout: "", stderr: "", running: true, pid: child.pid, kill: (signal) => child.kill(signal) };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => (run[stream] += text));
  }
  // It may exit without reading.
  child.stdin.on("error", () => {}).end(input);
  run.finished = new Promise((finish, fail) => {
    child.on("error", fail).on("close", (status, signal) => {
      run.running = false;
      finish({ status, signal, stdout: run.stdout, stderr: run.stderr, command: `ethidx ${all.join(" ")}` });
    });
  });
  return run;
}

export const runEthidx = (args, options) => startEthidx(args, options).finished;

/** Returns the result, so that it can wrap a run. */
export function assertStatus(result, expected) {
  const { command, status, signal, stdout, stderr } = result;
  const output = stdout + stderr.slice(-3000);
  assert.ok(status === expected, `${command}\nended with ${signal ?? status}, not ${expected}\n${output}`);
  return result;
}

/** Asserts that the run ended with `status` and one line on stderr, which matches every pattern. */
export function assertComplaint(result, status, ...patterns) {
  const { command, stdout, stderr } = assertStatus(result, status);
  assert.equal(stdout, "");
  assert.ok(/^[^\n]+\n$/.test(stderr), `${command}\nwrote other than one line:\n${stderr}`);
  for (const pattern of patterns) assert.match(stderr, pattern);
}
