import type { Blocks } from "../api/types";

export const NOTHING = "–";

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const small = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (value: number | null): string => (value === null ? NOTHING : whole.format(value));

/** For measured figures, whose last digits are noise: 0.083, 7.5, 1,240, 53.1K. */
export function rough(value: number): string {
  if (value < 10) return small.format(value);
  return value < 10_000 ? whole.format(value) : short.format(value);
}

export const counted = (value: number, noun: string): string =>
  `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** Never rounds to 100% or to 0%: one missing block must not read as none. */
export function percent(part: number, all: number): string {
  if (part <= 0) return "0%";
  if (part >= all) return "100%";
  const tenths = Math.floor((1000 * part) / all);
  return tenths === 0 ? "<0.1%" : `${(tenths / 10).toFixed(1)}%`;
}

export function milliseconds(value: number | null): string {
  if (value === null) return NOTHING;
  return value < 1000 ? `${rough(value)} ms` : `${rough(value / 1000)} s`;
}

export const range = ({ from_block, to_block }: Blocks): string =>
  from_block === to_block ? count(from_block) : `${count(from_block)} – ${count(to_block)}`;

export const sizeOf = ({ from_block, to_block }: Blocks): number => to_block - from_block + 1;

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
