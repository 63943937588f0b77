// A receiver of webhooks that follows the manual: it checks each signature, skips an id that it has seen, and
// applies the rest.
import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { serveHttp } from "../loopback.mjs";

export const SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";

const placeOf = (row) => [row.block_number, row.transaction_index, row.log_index];
const compare = (one, other) => placeOf(one).map((part, index) => part - placeOf(other)[index]).find(Boolean) ?? 0;

/** `answer(message, accept, response)` may be replaced. By default it calls `accept()`, which stores it and sends 204. */
export async function startReceiver(t, secret = SECRET) {
  const receiver = { attempts: [], messages: [], faults: [], held: new Map(), answer: (_, accept) => accept() };

  function store(message) {
    if (receiver.messages.some(({ id }) => id === message.id)) return;
    receiver.messages.push(message);
    if (message.type === "event.retracted") return assert.ok(receiver.held.delete(message.data.id), "it retracts what was never sent");
    const last = receiver.rows().at(-1);
    receiver.isOutOfOrder ||= last !== undefined && compare(last, message.data) >= 0;
    receiver.held.set(message.id, message.data);
  }

  const { url, close } = await serveHttp(async (request, response) => {
    const body = await text(request).catch(() => null);
    if (body === null) return;
    try {
      const message = { ...new Webhook(secret).verify(body, request.headers), id: request.headers["webhook-id"], body };
      assert.equal(request.headers["content-type"], "application/json");
      assert.equal(receiver.attempts.find(({ id }) => id === message.id)?.body ?? body, body);
      receiver.attempts.push({ ...message, at: Date.now() });
      await receiver.answer(message, (status = 204) => (store(message), response.writeHead(status).end()), response);
    } catch (fault) {
      receiver.faults.push(fault);
      response.writeHead(400).end();
    }
  });
  t.after(close);
  return Object.assign(receiver, { url, isOutOfOrder: false, rows: () => [...receiver.held.values()].sort(compare) });
}
