import type { Blocks, Segment } from "../../api/types";

/** What a part of the strip can show, each with its name and meaning. */
export const SHADES = {
  receipts: ["Receipts", "Proved against each header's receipts root"],
  bloom: ["Bloom", "The logs reproduce each header's bloom"],
  checked: ["Checked", "Well formed and in range, but not proved"],
  partial: ["Partly stored", "Some of these blocks are missing"],
  missing: ["Missing", "Wanted, and not stored"],
  dead: ["Given up", "Holds blocks of a dead task"],
  unwanted: ["Not wanted", "No run asked for these blocks"],
} as const;

export type Shade = keyof typeof SHADES;

export interface Stretch extends Blocks {
  shade: Shade;
}

/** The worst that it holds, so that one missing block in a million still shows. */
function shadeOf(segment: Segment, dead: Blocks[]): Shade {
  const weakest = (["checked", "bloom", "receipts"] as const).find((level) => segment[level] > 0);
  if (segment.missing === 0) return weakest ?? "unwanted";
  if (dead.some((task) => task.from_block <= segment.to_block && segment.from_block <= task.to_block))
    return "dead";
  return weakest ? "partial" : "missing";
}

/** Joins neighbours of one shade. */
export function stretchesOf(segments: Segment[], dead: Blocks[]): Stretch[] {
  const stretches: Stretch[] = [];
  for (const segment of segments) {
    const [shade, last] = [shadeOf(segment, dead), stretches.at(-1)];
    if (last?.shade === shade) last.to_block = segment.to_block;
    else stretches.push({ from_block: segment.from_block, to_block: segment.to_block, shade });
  }
  return stretches;
}
