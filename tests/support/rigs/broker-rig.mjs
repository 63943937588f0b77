// A follower's rig whose runs share a broker. Each rig has queues of its own.
import assert from "node:assert/strict";
import { assertStatus } from "../ethidx.mjs";
import { setUpFollower } from "./follow-rig.mjs";
import { rabbitmq } from "../rabbitmq.mjs";

const DELAYS_MS = [100, 300, 1000, 2000, 4000, 30000];

/** Options for a suite. More planners and workers at once would use up PostgreSQL's connections. */
export const FLEETS_AT_ONCE = { concurrency: 2 };

/** Servers and processes end with the test `t`. */
export async function setUpFleet(t, options) {
  const [broker, rig] = await Promise.all([rabbitmq(), setUpFollower(t, options)]);
  assertStatus(await rig.run(["migrate"]), 0);
  const queueNamed = (name) => `${rig.schema}.${name}`;

  /** The broker is RABBITMQ_URL, unless `args` has --broker. */
  const start = (args, env) =>
    rig.start([...args, "--queue-prefix", rig.schema], { env: { RABBITMQ_URL: broker.url, ...env } });

  /** Takes every message that is ready. */
  const drain = (name) =>
    broker.withChannel(async (channel) => {
      const messages = [];
      for (let message; (message = await channel.get(queueNamed(name), { noAck: true })); )
        messages.push(message);
      return messages;
    });

  async function ready(name) {
    return (await broker.withChannel((channel) => channel.checkQueue(queueNamed(name)))).messageCount;
  }

  return {
    ...{ ...rig, broker, queueNamed, start, drain, ready },
    /** With a slot for every thread, so that a frozen holder keeps none from the others. */
    plan: (...flags) => start(["--rpc", rig.node.url, "--slots", 16, "--workers", 0, ...flags]),
    work: (...flags) => start(["worker", "--workers", 2, ...flags], { PGAPPNAME: rig.schema }),
    /** Between the one worker's transactions, since PostgreSQL takes most of a minute to end a frozen one. */
    freeze: (worker) =>
      rig.eventually(async () => {
        worker.kill("SIGSTOP");
        const busy = "select count(*) from pg_stat_activity where application_name = $1 and state <> 'idle'";
        const count = await rig.db.value(busy, [rig.schema]);
        if (count > 0) worker.kill("SIGCONT");
        assert.equal(count, 0);
      }),
    queued: () => rig.eventually(async () => assert.ok(await ready("tasks"))),

    /** Publishes as any other program would. What is not text goes as JSON. */
    publish: (...messages) =>
      broker.withChannel(async (channel) => {
        await channel.assertQueue(queueNamed("tasks"));
        for (const message of messages) {
          const isText = typeof message === "string" || Buffer.isBuffer(message);
          channel.sendToQueue(queueNamed("tasks"), Buffer.from(isText ? message : JSON.stringify(message)));
        }
        await channel.waitForConfirms();
      }),

    /** Returns the number of messages that were lost. */
    purge: () =>
      broker.withChannel(async (channel) => {
        let lost = 0;
        for (const name of [...DELAYS_MS.map((ms) => `retry.${ms}`), "tasks", "head", "dead"])
          lost += (await channel.purgeQueue(queueNamed(name))).messageCount;
        return lost;
      }),
  };
}
