// Follows a page of docs/start as a reader would: saves its files, runs its commands, and compares what they print.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, chmodSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { BINARY, REPOSITORY, runEthidx } from "../../support/ethidx.mjs";
import { freePort, serveHttp } from "../../support/loopback.mjs";
import { tempFolder } from "../../support/temp-folder.mjs";
import { waitUntil } from "../../support/wait.mjs";

/** The ports of the node, of ethidx and of the app, as the pages have them. */
const PORTS = [8545, 8547, 3000];

/** These differ from run to run: times of day, durations, rates, and counts of calls. */
const VARYING = [/^\d\d:\d\d:\d\d /gm, / in \d.* events\/s\)/g, /^Made [\d,]+ calls.*/gm, /(?<=^ {2}127\S+ +ready +\d+) .*/gm];

/** A command that only reads, and so may be repeated until a follower has caught up. */
const READS = /^ethidx (sql|status)/;

function comparable(text) {
  const steady = VARYING.reduce((rest, pattern) => rest.replace(pattern, "*"), text);
  return steady.replace(/ +$/gm, "").replace(/ +/g, " ").trim();
}

/** A line of "…" stands for any lines that the page leaves out. */
function patternOf(shown) {
  const escape = (text) => text.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return comparable(shown).split(/^…$/m).map(escape).join("[^]*");
}

/** A block goes into a file after "as `NAME`:" or "to the end of `NAME`:". In a console block, commands start with "$ ". */
function stepsOf(section) {
  return [...section.matchAll(/(?:(as|end of)\s`([^`\n]+)`:\n\n)?```(\w*)\n([^]*?)```/g)].flatMap(([, how, name, language, text]) => {
    if (language !== "console") return name ? [{ name, text, appends: how === "end of" }] : [];
    return [...text.matchAll(/^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)/gm)].map(([, command, shown]) => ({ command, shown }));
  });
}

/**
 * `servers` matches the commands that keep running. `standIns` is a list of [pattern, function], for the commands whose
 * program the tests do not have. Servers and processes end with the test `t`.
 */
export async function openTutorial(t, page, { servers, standIns = [] }) {
  const ports = new Map();
  for (const port of PORTS) ports.set(port, await freePort());
  const text = readFileSync(join(REPOSITORY, "docs/start", page), "utf8").replace(
    new RegExp(`\\b(${PORTS.join("|")})\\b`, "g"),
    (port) => ports.get(Number(port)),
  );
  const sections = new Map(text.split(/^## /m).map((section) => [section.split("\n", 1)[0].replace(/^#+ /, ""), section]));
  const unread = new Set([...sections.keys()].filter((heading) => stepsOf(sections.get(heading)).length > 0));

  const [folder, home] = [tempFolder(), tempFolder()];
  // Root's private cluster runs as another user, who must be able to reach it.
  chmodSync(home.path, 0o755);
  for (const name of ["node_modules", "tests"]) symlinkSync(join(REPOSITORY, name), join(folder.path, name));
  const dataDir = join(home.path, "data");
  // A run with no config file would take the default port, which other tests need.
  const wrapper = `#!/bin/sh
    case " $* " in *" --config "*) ;; *) set -- "$@" --listen off ;; esac
    exec '${BINARY}' "$@" --data-dir '${dataDir}' --fourbyte off --explorer off`;
  chmodSync(home.write("bin/ethidx", wrapper), 0o755);

  const deadEnd = await serveHttp((request) => request.destroy());
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => name.endsWith("SAN_OPTIONS"))),
    ...{ PATH: `${home.path}/bin:${process.env.PATH}`, HOME: home.path, LANG: "C.UTF-8" },
    ...{ ETH_RPC_URL: deadEnd.url, all_proxy: deadEnd.url, no_proxy: "127.0.0.1" },
    ...{ npm_config_offline: "true", npm_config_update_notifier: "false" },
  };

  const started = [];
  function start(command) {
    // Each has a process group, since npx leaves the work to a grandchild.
    const child = spawn("bash", ["-c", command], { cwd: folder.path, env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
    const run = { command, pid: child.pid, stdout: "", output: "", running: true };
    child.stdout.setEncoding("utf8").on("data", (more) => (run.stdout += more));
    for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", (more) => (run.output += more));
    run.finished = once(child, "close").then(([status]) => Object.assign(run, { status, running: false }));
    started.push(run);
    return run;
  }
  t.after(async () => {
    for (const run of [...started].reverse()) {
      if (run.running) process.kill(-run.pid, "SIGTERM");
      await run.finished;
    }
    await runEthidx(["sql", "--stop", "--data-dir", dataDir]);
    await deadEnd.close();
  });

  /** Repeats `check` until it stops throwing. It fails with the last error and what the servers printed. */
  async function eventually(check) {
    let last;
    const passes = () => Promise.resolve().then(check).then(() => true, (error) => void (last = error));
    await waitUntil("the page's result appears", passes).catch(() => {
      const logs = started.filter(({ command }) => servers.test(command)).map((run) => `$ ${run.command}\n${run.output.slice(-2000)}`);
      throw new Error([last.message, ...logs].join("\n---\n"), { cause: last });
    });
  }

  const complaint = (run, shown) => `$ ${run.command}\n${run.output}\nThe page shows:\n${shown}`;
  const prints = (run, shown) => eventually(() => assert.ok(new RegExp(patternOf(shown)).test(comparable(run.output)), complaint(run, shown)));

  async function runToEnd({ command, shown }) {
    const run = await start(command).finished;
    assert.ok(run.status === 0 && new RegExp(`^${patternOf(shown)}$`).test(comparable(run.stdout)), complaint(run, shown));
  }

  async function take(step) {
    if (step.appends) return appendFileSync(join(folder.path, step.name), `\n${step.text}`);
    if (step.name) return folder.write(step.name, step.text);
    const standIn = standIns.find(([pattern]) => pattern.test(step.command));
    if (standIn) return standIn[1](step, folder.path);
    if (servers.test(step.command)) return prints(start(step.command), step.shown);
    return READS.test(step.command) ? eventually(() => runToEnd(step)) : runToEnd(step);
  }

  async function follow(heading) {
    assert.ok(unread.delete(heading), `${page} has no steps under "${heading}"`);
    for (const step of stepsOf(sections.get(heading))) await take(step);
  }

  return {
    ...{ eventually, follow },
    url: (port) => `http://127.0.0.1:${ports.get(port)}`,
    /** The contents of a section's blocks in that language. */
    blocks: (heading, language) => [...sections.get(heading).matchAll(new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``, "g"))].map(([, body]) => body),
    /** Waits until the server whose command matches has printed that. */
    printed: (pattern, shown) => prints(started.find(({ command }) => pattern.test(command)), shown),
    async followAll() {
      for (const heading of [...unread]) await follow(heading);
    },
    assertFollowed: () => assert.deepEqual([...unread], []),
  };
}
