// What may happen to a world. Each fault says what it did, or nothing if it does not apply to this world.
import { setTimeout as sleep } from "node:timers/promises";
import { serving } from "../support/rigs/follow-rig.mjs";
import { TOKENS, TRANSFER } from "../support/mocks/logs.mjs";
import { TRAIL, writeProjection } from "../support/projections.mjs";
import { PLAIN_LIES, SUBTLE_LIES, TROUBLES } from "./node-faults.mjs";
import { pickStream } from "./scenario.mjs";

function misbehave({ random, chain, nodes }, node, repertoire) {
  const [what, make] = random.pick(Object.entries(repertoire));
  node.manners = make(random, chain);
  return `node ${nodes.indexOf(node)} ${what}`;
}

const trouble = (world) => misbehave(world, world.random.pick(world.nodes), TROUBLES);

function lie(world) {
  const { nodes, scenario } = world;
  // A lone endpoint's word is only sampled, and on an unknown chain its first failed proof may be honest.
  const isSeen = scenario.verify === "receipts" || (!scenario.verify && nodes.length > 1);
  world.hasLied = true;
  return misbehave(world, nodes[scenario.liar], { ...PLAIN_LIES, ...(isSeen && SUBTLE_LIES) });
}

function stick(world) {
  const { chain, nodes, random, scenario } = world;
  const own = world.copyOfChain();
  // It takes two others to outvote a fork that never was the chain.
  const depth = nodes.length > 2 && scenario.verify !== "checked" ? random.pick([0, 3, chain.head >> 1]) : 0;
  if (depth > 0) own.reorg(chain.head - depth, chain.head + random.below(3));
  world.hasStuck ||= depth > 0;
  nodes[scenario.liar].manners = serving(() => own);
  return `node ${scenario.liar} sticks at ${own.head}${depth > 0 ? `, on a fork of its own from ${chain.head - depth}` : ""}`;
}

function recover({ random, nodes }) {
  const node = random.pick(nodes);
  node.manners = {};
  return `node ${nodes.indexOf(node)} recovers`;
}

function loseSockets({ random, nodes, scenario }) {
  const { ws } = nodes[0];
  ws.silent = random.pick([true, false]);
  if (!ws.silent) ws.disconnect();
  return scenario.sockets && `the socket ${ws.silent ? "goes silent" : "closes"}`;
}

function reorg(world) {
  const { chain, random } = world;
  const first = chain.head - random.below(chain.head - chain.finalized);
  // A run that ends at a block needs the chain to have it.
  const head = Math.max(first, chain.head + random.below(6) - (world.scenario.follows ? 2 : 0));
  world.reorg(first, head);
  return `blocks from ${first} are replaced, up to ${head}`;
}

function forkDeeply(world) {
  const { chain, random } = world;
  const first = chain.finalized - random.below(chain.finalized >> 1);
  world.reorg(first, chain.head + 1 + random.below(5));
  return `final blocks from ${first} are replaced`;
}

function reset(world) {
  const { random, scenario } = world;
  // Every stream's first block must be there.
  const least = scenario.follows ? (scenario.chain.head >> 1) + scenario.chain.finality + 2 : scenario.chain.head;
  world.reorg(0, least + random.below(100));
  return `the chain is reset, and has ${world.chain.head} blocks`;
}

async function rerun(world) {
  const { chain, random, scenario } = world;
  const to = Math.min(scenario.follows ? chain.head : scenario.chain.head, (scenario.chain.head >> 1) + 1 + random.below(chain.head));
  return `a run up to ${to} beside it ends with ${await world.runBeside(to)}`;
}

async function kill({ random, services }) {
  const [service, signal] = [random.pick(services), random.pick(["SIGKILL", "SIGKILL", "SIGTERM"])];
  await service.restart(signal);
  return `${service.name} gets ${signal}, and starts again`;
}

async function freeze({ random, services }) {
  const service = random.pick(services);
  service.signal("SIGSTOP");
  await sleep(random.below(1500));
  service.signal("SIGCONT");
  return `${service.name} freezes for a while`;
}

async function restart(random, server, name) {
  const how = random.pick(["stop", "crash"]);
  await server[how]();
  await sleep(random.below(500));
  await server.start();
  return `${name} has a ${how}`;
}

const restartDatabase = ({ random, cluster }) => restart(random, cluster, "PostgreSQL");
const restartBroker = ({ random, fleet }) => fleet && restart(random, fleet.broker, "RabbitMQ");
const purgeQueues = async ({ fleet }) => fleet && `${await fleet.purge().catch(() => 0)} messages are purged`;

async function fillDisk({ random, disk }) {
  await disk.fillFor(200 + random.below(1500));
  return "the disk is full for a while";
}

function addStream(world) {
  const stream = pickStream(world.random, world.scenario.chain, world.streams);
  Object.assign(world.streams, stream);
  world.saveConfig();
  return stream && `the stream ${Object.keys(stream)} is added`;
}

function addAddress(world) {
  const [name, stream] = world.random.pick(Object.entries(world.streams));
  const token = TOKENS.find((candidate) => stream.address?.includes(candidate) === false);
  if (!token) return undefined;
  world.streams[name] = { ...stream, address: [...stream.address, token] };
  world.saveConfig();
  return `the stream ${name} gets another address`;
}

function narrowFilter(world) {
  const [name, stream] = world.random.pick(Object.entries(world.streams));
  const narrower = stream.address?.length > 1 ? { address: stream.address.slice(1) } : stream.address ? { event: [TRANSFER] } : { address: TOKENS.slice(1) };
  // The name `all` is kept for the stream with no filter.
  if (name === "all" || (narrower.event && stream.event)) return undefined;
  world.streams[name] = { ...stream, ...narrower };
  world.saveConfig();
  return `the stream ${name} is narrowed to ${JSON.stringify(narrower)}`;
}

async function breakConfig(world) {
  // A process that is still starting would rightly refuse the file.
  if (!world.scenario.follows || !world.services[0].hasStarted()) return undefined;
  world.rig.writeConfig("[streams.main]\nadress = [");
  await sleep(world.random.below(1500));
  world.saveConfig();
  return "the config is broken for a while";
}

function editProjection({ random, rig }) {
  writeProjection(rig.folder, "trail", { "Transfer.sql": `${TRAIL["Transfer.sql"]}; select ${random.below(1e6)}` });
  return "a projection's SQL is edited";
}

/** Repeats make a fault likelier. */
export const FAULTS = [
  ...[trouble, trouble, trouble, lie, lie, lie, stick, stick, recover, recover, loseSockets],
  ...[reorg, reorg, reorg, reorg, forkDeeply, reset, kill, kill, kill, freeze, rerun],
  ...[restartDatabase, restartBroker, purgeQueues, purgeQueues, fillDisk],
  ...[addStream, addAddress, narrowFilter, narrowFilter, breakConfig, editProjection],
];
