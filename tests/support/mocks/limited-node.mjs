// Manners for a node that has a limit. A refusal is {http_status, headers, body}, as in the recording.

export const widthOf = (call) => (call.blocks ? call.blocks[1] - call.blocks[0] + 1 : 0);
export const isSearch = (call) => call.method === "eth_getLogs";

/** Probes ask for single blocks, so a wider search belongs to a task. */
export const isRangeSearch = (call) => isSearch(call) && widthOf(call) > 1;

export const refusalSaying = (message, { code = -32000, ...rest } = {}) => ({
  body: { jsonrpc: "2.0", id: 1, error: { code, message } },
  ...rest,
});

/** The refusal with each [pattern, replacement] applied, so that its numbers are true of a small chain. */
export function reworded(refusal, ...edits) {
  const text = edits.reduce((sofar, edit) => sofar.replace(...edit), JSON.stringify(refusal.body));
  return { ...refusal, body: JSON.parse(text) };
}

function bodyOf({ body }, calls, reply) {
  const [first, ...others] = [body].flat();
  if (typeof body === "string" || first.id === null) return body;
  const refuse = ({ id }) => ({ ...first, id });
  // Some servers refuse a whole batch in an array of one.
  if (Array.isArray(body) && others.length === 0 && /batch/.test(first.error.message))
    return [refuse(calls[0])];
  const items = [reply].flat().map((item, index) => (calls[index].refused ? refuse(item) : item));
  return Array.isArray(reply) ? items : items[0];
}

/**
 * `exceeds(call, {calls, reply, result})` says whether a call is over the limit, and marks it `refused`.
 * `refusal` may be a function of the first such call and its batch. `requests` gathers every HTTP request,
 * and `refusals` the refused ones, each as {at, calls}.
 */
export function limited(refusal, exceeds) {
  const [requests, refusals] = [[], []];
  function deliver({ calls, reply, response }, honest) {
    requests.push({ at: performance.now(), calls });
    const results = [reply].flat().map(({ result }) => result);
    calls.forEach((call, i) => (call.refused = Boolean(exceeds(call, { calls, reply, result: results[i] }))));
    const culprit = calls.find((call) => call.refused);
    if (!culprit) return honest();
    refusals.push(requests.at(-1));
    const said = typeof refusal === "function" ? refusal(culprit, calls) : refusal;
    const body = bodyOf(said, calls, reply);
    response.writeHead(said.http_status ?? 200, said.headers);
    response.end(typeof body === "string" ? body : JSON.stringify(body));
  }
  return { deliver, requests, refusals };
}

/** A node that refuses a search of more than that many blocks, and says so. */
export const rangeLimited = (blocks) =>
  limited(refusalSaying(`eth_getLogs is limited to a ${blocks} blocks range`), (call) => isSearch(call) && widthOf(call) > blocks);

/** For `limited`: refuses everything for `ms`, once, from the first call that `begins` accepts. */
export function closedFor(ms, begins = isRangeSearch) {
  let reopensAt;
  return (call) => {
    if (reopensAt === undefined && begins(call)) reopensAt = performance.now() + ms;
    return performance.now() < reopensAt;
  };
}

/** For `limited`: refuses the first `count` calls that `applies` accepts. */
export function firstFew(count, applies) {
  return (call) => applies(call) && count-- > 0;
}

/** An honest node that keeps back its logs until `ready` resolves, so that another must be asked too. */
export const heldUntil = (ready) => ({
  async respond(call, honest) {
    if (isRangeSearch(call)) await ready;
    return honest();
  },
});
