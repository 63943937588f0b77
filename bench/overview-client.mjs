// A thread of bench/api.mjs that asks for what an open Overview does. It has its own event loop, since the main one is
// busy being the node. It is sent whether the page is open, and sends back the milliseconds of each request.
import assert from "node:assert/strict";
import { setInterval as every } from "node:timers/promises";
import { parentPort, workerData as url } from "node:worker_threads";

const EACH_SECOND = ["/api/status", "/api/rpcs?chain=1", "/api/coverage?chain=1&limit=20"];
const EACH_THIRD = [...EACH_SECOND, "/api/history?chain=1&run=1&points=26"];

/** @param {string} target */
async function ask(target) {
  const began = performance.now();
  const reply = await fetch(url + target);
  const text = await reply.text();
  assert.ok(reply.ok, `${target}: ${text}`);
  parentPort.postMessage(performance.now() - began);
}

let [isOpen, seconds] = [false, 0];
parentPort.on("message", (open) => (isOpen = open));
for await (const _ of every(1000)) {
  if (isOpen) await Promise.all((seconds++ % 3 ? EACH_SECOND : EACH_THIRD).map(ask));
}
