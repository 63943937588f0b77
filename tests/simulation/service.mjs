// One process of ethidx, with the rules that a service manager would hold it to.
import { setTimeout as sleep } from "node:timers/promises";

const STOP_PATIENCE_MS = 60_000;

export class Service {
  #launch;
  #run;
  /** The end of the log of every process so far. */
  #earlierLogs = [];

  constructor(name, launch) {
    this.name = name;
    this.#launch = launch;
    this.#run = launch();
  }

  get running() {
    return this.#run.running;
  }

  get finished() {
    return this.#run.finished;
  }

  get log() {
    return [...this.#earlierLogs.slice(-2), this.#run.stderr.slice(-4000)].join(`--- ${this.name} starts again\n`);
  }

  hasStarted() {
    return /following/i.test(this.#run.stderr);
  }

  signal(signal) {
    this.#run.kill(signal);
  }

  async stop(signal) {
    this.signal(signal);
    const result = await Promise.race([this.finished, sleep(STOP_PATIENCE_MS, null, { ref: false })]);
    if (!result) throw new Error(`${this.name} does not end at ${signal}`);
    if (![null, signal].includes(result.signal)) throw new Error(`${this.name} crashed with ${result.signal}`);
    return result;
  }

  async restart(signal = "SIGKILL") {
    await this.stop(signal);
    this.#earlierLogs.push(this.#run.stderr.slice(-1500));
    this.#run = this.#launch();
  }
}
