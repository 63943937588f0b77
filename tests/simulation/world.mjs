// The chain, the servers and the processes of one scenario.
import { mkdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { setUpFleet } from "../support/rigs/broker-rig.mjs";
import { Chain } from "../support/mocks/chain.mjs";
import { assertStatus } from "../support/ethidx.mjs";
import { FROM_CONFIG, setUpFollower } from "../support/rigs/follow-rig.mjs";
import { tokenTraffic } from "../support/mocks/logs.mjs";
import { postgres } from "../support/postgres.mjs";
import { TRAIL, writeProjection } from "../support/projections.mjs";
import { disk } from "./disk.mjs";
import { Service } from "./service.mjs";
import { watchReorgs } from "./truth.mjs";

const RERUN_MS = 5000;

const PROJECTIONS = {
  balances: { use: "erc20", streams: ["main"], partial: true },
  trail: { use: "trail", streams: ["main"] },
};

function makeChain(seed, { chain: { id, head, finality, mostLogs, logTimestamps }, cap }) {
  const logs = tokenTraffic({ seed, most: mostLogs });
  const tags = { finalized: head - finality, safe: head - finality };
  return new Chain({ chainId: id, head, finality, tags, logs, logTimestamps, blockSeconds: 1, cap });
}

/** A process that starts while a file is rewritten in place may find it empty, and would rightly refuse it. */
function saveByRenaming(folder) {
  const { write } = folder;
  folder.write = (name, content) => {
    const path = join(folder.path, name);
    mkdirSync(dirname(path), { recursive: true });
    renameSync(write("draft", content), path);
    return path;
  };
}

/** Servers and processes end with the test `t`. */
export async function setUpWorld(t, seed, scenario, random) {
  const cluster = await postgres({ env: disk.env });
  const chain = makeChain(seed, scenario);
  const fleet = scenario.workerProcesses > 0 ? await setUpFleet(t, { chain }) : undefined;
  const rig = fleet ?? (await setUpFollower(t, { chain }));
  saveByRenaming(rig.folder);
  const nodes = [rig.node];
  while (nodes.length < scenario.nodes) nodes.push(await rig.addNode());
  const streams = structuredClone(scenario.streams);
  const forkPoints = [];
  assertStatus(await rig.run(["migrate"]), 0);
  await watchReorgs(rig.db);

  function saveConfig() {
    const { name, id, head } = scenario.chain;
    const rpc = [...nodes.map(({ url }) => url), ...(scenario.sockets ? [nodes[0].wsUrl] : [])];
    const defaults = { id, rpc, dev: scenario.dev, ...(scenario.verify && { verify: scenario.verify }), ...(!scenario.follows && { to: head }) };
    return rig.writeConfig({ chains: { [name]: defaults }, streams, projections: PROJECTIONS });
  }

  function start(...args) {
    const env = { ...FROM_CONFIG.env, ETHIDX_STARTUP_WAIT: 300, ...(fleet && { RABBITMQ_URL: fleet.broker.url }) };
    // Within any time limit, a kill would hide a stall.
    return rig.launch([...args, "--queue-prefix", rig.schema], { env, timeLimitMs: 3_600_000 });
  }

  function mine(count) {
    chain.mine(count);
    // A reorg to a shorter chain must not take finality back.
    chain.tags.safe = chain.tags.finalized = Math.max(chain.finalized, chain.head - chain.finality);
  }

  function reorg(first, head) {
    const isDeep = first <= chain.finalized;
    if (isDeep) chain.tags.safe = chain.tags.finalized = head - chain.finality;
    world.hasForkedDeeply ||= isDeep;
    forkPoints.push(first);
    chain.reorg(first, head);
  }

  function copyOfChain() {
    const copy = makeChain(seed, scenario);
    for (const first of forkPoints) copy.reorg(first);
    return Object.assign(copy, { head: chain.head, tags: { ...chain.tags } });
  }

  /** As an operator would, on reading the log of a process that has ended. Returns whether it asked for that. */
  async function dropIfTold({ stderr }) {
    const command = /`ethidx (drop --chain \S+ --from \d+ --yes)/.exec(stderr);
    // It may meet the end of an outage, and the next start then asks again.
    if (command) await rig.run(command[1].split(" "));
    return command !== null;
  }

  async function runBeside(to) {
    const run = rig.launch(["--config", saveConfig(), "--to", to, "--give-up-after", 2], FROM_CONFIG);
    await Promise.race([run.finished, sleep(RERUN_MS)]);
    run.kill("SIGKILL");
    const { status, signal } = await run.finished;
    return status ?? signal;
  }

  function startServices() {
    writeProjection(rig.folder, "trail", TRAIL);
    const planner = ["--config", saveConfig(), ...(fleet ? ["--workers", random.pick([0, 2])] : [])];
    world.services.push(new Service("the run", () => start(...planner)));
    for (let number = 1; number <= scenario.workerProcesses; number++)
      world.services.push(new Service(`worker ${number}`, () => start("worker", "--workers", 2)));
  }

  const world = { scenario, random, chain, cluster, disk, fleet, rig, nodes, streams, services: [] };
  return Object.assign(world, { saveConfig, mine, reorg, copyOfChain, dropIfTold, runBeside, startServices });
}
