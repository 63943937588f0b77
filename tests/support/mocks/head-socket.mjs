// The WebSocket side of a mock node. It serves eth_chainId and newHeads, and no manners apply to it.
import { WebSocketServer } from "ws";
import { noSuchMethod } from "./honest-answers.mjs";
import { quantity } from "./rlp.mjs";

const SUBSCRIPTION = "0x5ab";

export function serveHeads(server, chain) {
  const sockets = new WebSocketServer({ server });
  const subscribed = new Set();
  const ws = {
    /** While it is set, nothing is announced and connections stay open. */
    silent: false,
    chainId: chain.chainId,
    /** The upgrade request of every connection so far. */
    requests: [],
    connections: () => ws.requests.length,
    subscribers: () => subscribed.size,
    /** Sends any text to the subscribers. */
    send: (text) => subscribed.forEach((socket) => socket.send(text)),
    announce(result) {
      const params = { subscription: SUBSCRIPTION, result };
      ws.send(JSON.stringify({ jsonrpc: "2.0", method: "eth_subscription", params }));
    },
    /** Drops the open connections. New ones are still taken. */
    disconnect: () => sockets.clients.forEach((socket) => socket.terminate()),
    end() {
      stopListening();
      ws.disconnect();
    },
  };

  const stopListening = chain.onHead((number) => {
    const block = subscribed.size > 0 && !ws.silent && chain.at(number);
    if (block) ws.announce({ ...block.header, transactions: undefined });
  });

  function answer(socket, { method, params }) {
    if (method === "eth_chainId") return { result: quantity(ws.chainId) };
    if (method === "eth_subscribe" && params[0] === "newHeads") {
      subscribed.add(socket);
      return { result: SUBSCRIPTION };
    }
    const { code, message } = noSuchMethod(method);
    return { error: { code, message } };
  }

  sockets.on("connection", (socket, request) => {
    ws.requests.push(request);
    socket.on("error", () => socket.terminate());
    socket.on("close", () => subscribed.delete(socket));
    socket.on("message", (text) => {
      const call = JSON.parse(text);
      socket.send(JSON.stringify({ jsonrpc: "2.0", id: call.id, ...answer(socket, call) }));
    });
  });
  return ws;
}
