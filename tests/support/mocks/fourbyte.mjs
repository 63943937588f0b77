// The event and function look-ups of 4byte.directory.
import { id } from "ethers";
import { sendJson, serveHttp } from "../loopback.mjs";

/**
 * A test may change, at any time: `texts`, a Map from topic to the text that is served for it, right or
 * wrong; `functions`, a Map from selector to a list of them; `down`, to answer 502; and `beforeReply(topic)`, which is awaited, to be slow.
 */
export async function startFourByte(signatures = []) {
  const asked = new Map();
  const service = {
    texts: new Map(signatures.map((text) => [id(text), text])),
    functions: new Map(),
    selectorsAsked: [],
    down: false,
    beforeReply: () => {},
    lookUps: (topic) => asked.get(topic) ?? 0,
    topicsAsked: () => [...asked.keys()],
  };

  const { url, close } = await serveHttp(async (request, response) => {
    const topic = new URL(request.url, url).searchParams.get("hex_signature")?.toLowerCase();
    const isOfFunction = request.url.startsWith("/api/v1/signatures/");
    if (isOfFunction) service.selectorsAsked.push(topic);
    else asked.set(topic, service.lookUps(topic) + 1);
    await service.beforeReply(topic);
    if (service.down) return response.writeHead(502, { "content-type": "text/html" }).end("Bad Gateway");
    const texts = (isOfFunction ? service.functions.get(topic) : service.texts.get(topic)) || [];
    const results = [texts].flat().map((text, index) => ({ id: index + 1, text_signature: text, hex_signature: topic }));
    sendJson(response, { count: results.length, next: null, previous: null, results });
  });
  return Object.assign(service, { url: url + "/api/v1/event-signatures/", close });
}
