// One seed's story: faults come while the chain grows, then they end, and the truth must follow.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { cursorsOf } from "../support/projections.mjs";
import { seededRandom } from "../support/random.mjs";
import { waitUntil } from "../support/wait.mjs";
import { FAULTS } from "./faults.mjs";
import { pickScenario } from "./scenario.mjs";
import { assertNothingAmiss, assertTruth } from "./truth.mjs";
import { setUpWorld } from "./world.mjs";

// A pause for an endpoint, and a dead task's first retry, can each take a minute.
const PATIENCE_MS = 180_000;
const BLOCK_MS = 500;
const CATCH_UP_MS = 4000;

/** A process may end when it starts amid a fault, and a bounded run when it is done or gives up. */
async function reviveEnded(world, tell) {
  for (const service of world.services.filter(({ running }) => !running)) {
    const result = await service.finished;
    const { status, signal } = result;
    const isBounded = service === world.services[0] && !world.scenario.follows;
    const isForked = status === 3 && (await world.dropIfTold(result));
    if (isForked) assert.ok(world.hasForkedDeeply || world.hasStuck, `${service.name} saw a deep fork where there was none`);
    assert.ok(isForked || (isBounded ? [0, 1, 3] : [1]).includes(status), `${service.name} ended with ${signal ?? status}`);
    tell(`${service.name} has ended with ${status}, and starts again`);
    await service.restart();
  }
}

/** Otherwise most faults would come while the run starts, and few reorgs would take back what is applied. */
async function letCatchUp({ rig, chain, scenario }) {
  const applied = async () => (await cursorsOf(rig.db, "balances").catch(() => ({}))).main;
  const goal = scenario.follows ? chain.head : scenario.chain.head >> 1;
  await waitUntil("it has caught up", async () => (await applied()) >= goal, CATCH_UP_MS).catch(() => {});
}

async function suffer(world, tell) {
  const { random, scenario } = world;
  for (let left = scenario.faults; left > 0; ) {
    if (random.below(2)) await letCatchUp(world);
    const what = await random.pick(FAULTS)(world);
    if (!what) continue;
    tell(what);
    left--;
    await sleep(random.pick([0, 30, 150, 400, 1000]));
    world.mine(random.pick([0, 1, 1, 3, 20]));
    await reviveEnded(world, tell);
  }
  for (const node of world.nodes) {
    node.manners = {};
    node.ws.silent = false;
  }
  tell("the faults end");
  // A process that started amid the last fault may be about to end.
  await sleep(1000);
  await reviveEnded(world, tell);
}

async function awaitFollower(world, tell) {
  for (const deadline = Date.now() + PATIENCE_MS; ; ) {
    for (const { name, running, finished } of world.services)
      assert.ok(running || (await finished).status === 3, `${name} has ended by itself`);
    await reviveEnded(world, tell);
    // Chains go on, and a tie between endpoints needs a new block to break it.
    world.mine(1);
    const patience = Date.now() + 6 * BLOCK_MS;
    try {
      do await sleep(BLOCK_MS);
      while (await assertTruth(world).then(() => false, (error) => Date.now() < patience || Promise.reject(error)));
      return;
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** The run that saw the faults may have missed an edit or a reorg after its end. The next one must be whole. */
async function awaitBoundedRun(world) {
  const [run] = world.services;
  const ending = async () => {
    const result = await Promise.race([run.finished, sleep(PATIENCE_MS, null, { ref: false })]);
    assert.ok(result, "the run does not end");
    return (await world.dropIfTold(result)) ? "forked" : (result.signal ?? result.status);
  };
  assert.match(String(await ending()), /^([013]|forked)$/);
  await run.restart();
  if ((await ending()) === "forked") await run.restart();
  assert.equal(await ending(), 0);
  await assertTruth(world);
}

export async function simulate(t, seed) {
  const random = seededRandom("simulation", seed);
  const scenario = pickScenario(random);
  const world = await setUpWorld(t, seed, scenario, random);
  const story = [];
  const tell = (what) => story.push(`${new Date().toISOString().slice(11, 23)} at ${world.chain.head}: ${what}`);
  try {
    world.startServices();
    await suffer(world, tell);
    await (scenario.follows ? awaitFollower : awaitBoundedRun)(world, tell);
    await assertNothingAmiss(world);
    for (const service of world.services) assert.equal((await service.stop("SIGTERM")).status, 0);
  } catch (error) {
    const logs = world.services.map(({ name, log }) => `--- ${name}\n${log}`);
    const report = [`seed ${seed}: ${error.message.slice(0, 1500)}`, JSON.stringify(scenario), ...story, ...logs];
    throw new Error(report.join("\n"));
  }
}
