// What may happen to a world. Each fault says what it did, or nothing if it does not apply to this world.
import { setTimeout as sleep } from "node:timers/promises";
import { TOKENS } from "../support/logs.mjs";
import { TRAIL, writeProjection } from "../support/projections.mjs";
import { PLAIN_LIES, SUBTLE_LIES, TROUBLES } from "./node-faults.mjs";
import { pickStream } from "./scenario.mjs";

function misbehave({ random, chain, nodes }, node, repertoire) {
  const [what, make] = random.pick(Object.entries(repertoire));
  node.manners = make(random, chain);
  return `node ${nodes.indexOf(node)} ${what}`;
}

const trouble = (world) => misbehave(world, world.random.pick(world.nodes), TROUBLES);

// The first node never lies: with only liars left, a run rightly gives up.
function lie(world) {
  const repertoire = { ...PLAIN_LIES, ...(world.scenario.verify === "receipts" && SUBTLE_LIES) };
  return world.nodes.length > 1 && misbehave(world, world.random.pick(world.nodes.slice(1)), repertoire);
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
  chain.reorg(first, head);
  return `blocks from ${first} are replaced, up to ${head}`;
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
  ...[trouble, trouble, trouble, lie, lie, lie, recover, recover, loseSockets],
  ...[reorg, reorg, reorg, reorg, kill, kill, kill, freeze],
  ...[restartDatabase, restartBroker, purgeQueues, purgeQueues, fillDisk],
  ...[addStream, addAddress, breakConfig, editProjection],
];
