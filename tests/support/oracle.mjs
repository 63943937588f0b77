// What ethers makes of a log, spelled as the param_N columns of `events` spell it.
import { AbiCoder, EventFragment } from "ethers";
import { recordedLines } from "./recordings.mjs";

const coder = AbiCoder.defaultAbiCoder();
const isHashed = (type) => type.isArray() || type.isTuple() || ["string", "bytes"].includes(type.type);

function plain(type, value) {
  if (type.isArray()) return [...value].map((item) => plain(type.arrayChildren, item));
  if (type.isTuple()) return type.components.map((component, i) => plain(component, value[i]));
  if (type.type === "bool") return value;
  return type.type === "string" ? value.replaceAll("\0", "\ufffd") : String(value).toLowerCase();
}

function decodeExactly(types, bytes) {
  const values = [...coder.decode(types, bytes)];
  if (coder.encode(types, values) !== bytes) throw new Error("not canonical");
  return values.map((value, i) => plain(types[i], value));
}

/** The parameters as text, or null unless encoding them again gives back exactly the log's bytes. */
export function decode(fragment, { topics, data }) {
  const indexed = fragment.inputs.filter((input) => input.indexed);
  const inData = fragment.inputs.filter((input) => !input.indexed);
  const words = topics.slice(fragment.anonymous ? 0 : 1);
  if (indexed.length !== words.length) return null;
  const fromTopic = (type, i) => (isHashed(type) ? words[i] : decodeExactly([type], words[i])[0]);
  try {
    const [fromTopics, fromData] = [indexed.map(fromTopic), decodeExactly(inData, data)];
    const values = fragment.inputs.map((input) => (input.indexed ? fromTopics : fromData).shift());
    return values.map((value) => (typeof value === "string" ? value : JSON.stringify(value)));
  } catch {
    return null;
  }
}

// ethers refuses a few parameter names that Solidity allows, such as `error`.
function parse(line) {
  try {
    return [EventFragment.from("event " + line)];
  } catch {
    return [];
  }
}

function readPublicDeclarations() {
  const byTopic = new Map();
  for (const fragment of recordedLines("event-declarations.txt.gz").flatMap(parse)) {
    const topic = fragment.topicHash;
    byTopic.set(topic, [...(byTopic.get(topic) ?? []), fragment]);
  }
  return byTopic;
}

let declarations;

/** {fragment, params} where every recorded declaration that fits the log agrees on its values, else null. */
export function truth(log) {
  declarations ??= readPublicDeclarations();
  const fits = (declarations.get(log.topics[0]) ?? [])
    .map((fragment) => ({ fragment, params: decode(fragment, log) }))
    .filter(({ params }) => params);
  return new Set(fits.map(({ params }) => JSON.stringify(params))).size === 1 ? fits[0] : null;
}
