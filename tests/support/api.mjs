// A client of the API, which checks every reply against the OpenAPI description.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { request as httpRequest } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { REPOSITORY } from "./ethidx.mjs";
import { waitUntil } from "./wait.mjs";

export const ANY_PORT = ["--listen", "127.0.0.1:0"];
export const DESCRIPTION = JSON.parse(readFileSync(join(REPOSITORY, "src/api/openapi.json"), "utf8"));

const ajv = addFormats(new Ajv({ allowUnionTypes: true }));
ajv.addVocabulary(Object.keys(DESCRIPTION)).addSchema(DESCRIPTION, "api");

export const OPERATIONS = Object.entries(DESCRIPTION.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method: method.toUpperCase() })),
);

function assertFits(value, ...place) {
  const pointer = place.map((part) => encodeURIComponent(String(part).replaceAll("/", "~1"))).join("/");
  const fits = ajv.getSchema(`api#/${pointer}/content/application~1json/schema`);
  assert.ok(fits(value), `${ajv.errorsText(fits.errors)} in ${JSON.stringify(value).slice(0, 2000)}`);
}

export const assertIsError = (value) => assertFits(value, "components", "responses", "Error");

function assertDescribed(operation, { status, headers, body }) {
  const type = headers["content-type"]?.split(";")[0];
  const described = operation?.responses[status];
  if (!described) {
    assert.ok(status >= 400 && type === "application/json", `${status} ${type} is not described`);
    return assertIsError(body);
  }
  assert.deepEqual(Object.keys(described.content ?? {}), type ? [type] : []);
  const place = ["paths", operation.path, operation.method.toLowerCase(), "responses", status];
  if (type === "application/json") assertFits(body, ...place);
}

/** Unlike fetch, it sends any Host and Origin. A `body` that is no string goes as JSON. */
export function exchange(url, { method = "GET", headers, body } = {}) {
  return new Promise((answered, failed) => {
    httpRequest(url, { method, headers, agent: false }, (reply) => {
      const { statusCode: status, headers: received } = reply;
      // Live updates never end.
      if (received["content-type"] === "text/event-stream") return answered({ status, headers: received, text: "" }), reply.destroy();
      text(reply).then((content) => answered({ status, headers: received, text: content }), failed);
    })
      .on("error", failed)
      .end(typeof body === "string" ? body : JSON.stringify(body));
  });
}

/** The client of a run that was given ANY_PORT, once it listens. `seen` keeps every reply. */
export async function apiOf(run, usualHeaders = {}) {
  const url = await waitUntil("the server listens", () => {
    assert.ok(run.running, run.stderr);
    return run.stderr.match(/dashboard is at (\S+)\n/)?.[1].replace("0.0.0.0", "127.0.0.1");
  });
  const seen = [];

  async function send(method, target, body, headers) {
    const reply = await exchange(url + target, { method, body, headers: { ...usualHeaders, ...headers } });
    const path = target.split("?")[0].replace(/(?<=^\/api\/tables\/).*/, "{name}").replace(/\/\d+$/, "/{id}");
    const operation = OPERATIONS.find((one) => one.path === path && one.method === method);
    reply.body = reply.headers["content-type"] === "application/json" ? JSON.parse(reply.text) : reply.text;
    assertDescribed(operation, reply);
    seen.push({ ...reply, operationId: operation?.operationId });
    return reply;
  }

  /** Asserts the status, and returns the body. */
  async function expect(status, ...request) {
    const reply = await send(...request);
    assert.equal(reply.status, status, `${request[0]} ${request[1].slice(0, 200)}: ${reply.text.slice(0, 500)}`);
    return reply.body;
  }

  const get = (path, query = {}) => expect(200, "GET", `${path}?${new URLSearchParams(query)}`);
  return {
    ...{ url, seen, send, expect, get },
    port: Number(new URL(url).port),
    chain: async () => (await get("/api/status")).chains[0],
    async refuses(status, cause, ...request) {
      assert.match((await expect(status, ...request)).error.message, cause);
    },
  };
}

export function promtool(args, input) {
  const { status, stdout, stderr, error } = spawnSync("promtool", args, { input, encoding: "utf8" });
  assert.equal(status, 0, `promtool ${args.join(" ")}: ${error ?? stdout + stderr}`);
}

/** The values of a metric's samples whose line has `labels` in it. */
export const samplesOf = (metrics, name, labels = "") =>
  metrics
    .split("\n")
    .filter((line) => line.startsWith(`ethidx_${name}{`) && line.includes(labels))
    .map((line) => Number(line.split(" ").at(-1)));
