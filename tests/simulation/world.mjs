// The chain, the servers and the processes of one scenario.
import { mkdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { setUpFleet } from "../support/broker-rig.mjs";
import { Chain } from "../support/chain.mjs";
import { FROM_CONFIG, setUpFollower } from "../support/follow-rig.mjs";
import { tokenTraffic } from "../support/logs.mjs";
import { postgres } from "../support/postgres.mjs";
import { TRAIL, writeProjection } from "../support/projections.mjs";
import { disk } from "./disk.mjs";
import { Service } from "./service.mjs";

const PROJECTIONS = {
  balances: { use: "erc20", streams: ["main"], partial: true },
  trail: { use: "trail", streams: ["main"] },
};

function makeChain(seed, { id, head, finality, mostLogs, logTimestamps }) {
  const logs = tokenTraffic({ seed, most: mostLogs });
  const tags = { finalized: head - finality, safe: head - finality };
  return new Chain({ chainId: id, head, finality, tags, logs, logTimestamps, blockSeconds: 1 });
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
  const chain = makeChain(seed, scenario.chain);
  const fleet = scenario.workerProcesses > 0 ? await setUpFleet(t, { chain }) : undefined;
  const rig = fleet ?? (await setUpFollower(t, { chain }));
  saveByRenaming(rig.folder);
  const nodes = [rig.node];
  while (nodes.length < scenario.nodes) nodes.push(await rig.addNode());
  const streams = structuredClone(scenario.streams);

  function saveConfig() {
    const { name, id, head } = scenario.chain;
    const rpc = [...nodes.map(({ url }) => url), ...(scenario.sockets ? [nodes[0].wsUrl] : [])];
    const defaults = { id, rpc, verify: scenario.verify, ...(!scenario.follows && { to: head }) };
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

  function startServices() {
    writeProjection(rig.folder, "trail", TRAIL);
    const planner = ["--config", saveConfig(), ...(fleet ? ["--workers", random.pick([0, 2])] : [])];
    world.services.push(new Service("the run", () => start(...planner)));
    for (let number = 1; number <= scenario.workerProcesses; number++)
      world.services.push(new Service(`worker ${number}`, () => start("worker", "--workers", 2)));
  }

  const world = { scenario, random, chain, cluster, disk, fleet, rig, nodes, streams, services: [] };
  return Object.assign(world, { saveConfig, mine, startServices });
}
