// Stands before a broker, and turns the acknowledgement of each first delivery into a request for another.
import { once } from "node:events";
import { connect, createServer } from "node:net";

const PROTOCOL_HEADER_BYTES = 8;
const FRAME = { typeAt: 0, sizeAt: 3, methodAt: 7, fieldsAt: 11, overhead: 8, ofMethod: 1 };
const basic = (method) => (60 << 16) | method;
const [DELIVER, ACK, NACK] = [60, 80, 120].map(basic);
const REQUEUE = 2;

/** Passes whole frames on, after `edit(method, frame)` has seen each that is a method. */
function relay(from, to, edit) {
  let unsent = Buffer.alloc(0);
  function nextLength() {
    if (unsent.length < FRAME.overhead) return Infinity;
    const isHeader = unsent.toString("latin1", 0, 4) === "AMQP";
    return isHeader ? PROTOCOL_HEADER_BYTES : unsent.readUInt32BE(FRAME.sizeAt) + FRAME.overhead;
  }
  from.setNoDelay().on("data", (bytes) => {
    unsent = Buffer.concat([unsent, bytes]);
    for (let length; (length = nextLength()) <= unsent.length; unsent = unsent.subarray(length)) {
      const frame = unsent.subarray(0, length);
      if (frame[FRAME.typeAt] === FRAME.ofMethod) edit(frame.readUInt32BE(FRAME.methodAt), frame);
      to.write(frame);
    }
  });
  from.on("error", () => {}).on("close", () => to.destroy());
}

/** Returns {url, repeats}, where `repeats` counts the second deliveries. */
export async function startRedeliveringProxy(broker) {
  const proxy = { repeats: 0 };
  const server = createServer((client) => {
    const upstream = connect(broker.port, "127.0.0.1");
    const firstDeliveries = new Set();
    relay(upstream, client, (method, frame) => {
      if (method !== DELIVER) return;
      const tagAt = FRAME.fieldsAt + 1 + frame[FRAME.fieldsAt];
      const isRepeat = frame[tagAt + 8] & 1;
      if (isRepeat) proxy.repeats++;
      else firstDeliveries.add(frame.readBigUInt64BE(tagAt));
    });
    relay(client, upstream, (method, frame) => {
      if (method !== ACK || !firstDeliveries.has(frame.readBigUInt64BE(FRAME.fieldsAt))) return;
      frame.writeUInt32BE(NACK, FRAME.methodAt);
      frame[FRAME.fieldsAt + 8] = REQUEUE;
    });
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return Object.assign(proxy, { url: broker.url.replace(/\d+$/, server.address().port) });
}
