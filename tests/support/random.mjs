import { createHash } from "node:crypto";

/** 32 bytes that depend only on the arguments. */
export const madeUpHash = (...parts) => "0x" + createHash("sha256").update(parts.join("/")).digest("hex");

export const madeUpAddress = (...parts) => madeUpHash(...parts).slice(0, 42);

/** The same seed gives the same draws, so that a failure can be repeated. */
export function seededRandom(...seed) {
  let draws = 0;
  const below = (limit) => parseInt(madeUpHash(...seed, draws++).slice(2, 14), 16) % limit;
  return { below, pick: (items) => items[below(items.length)] };
}
