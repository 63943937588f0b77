// Cells as the numbers that place them on a chart. These are rounded, so a reading shows the cell itself.
import type { Cell } from "../../../api/sql";

const finite = (value: number): number | null => (Number.isFinite(value) ? value : null);

export const numberIn = (cell: Cell = null): number | null => (cell === null ? null : finite(Number(cell)));

/** A time without a zone is taken for UTC, as the server's queries take it. */
export const secondsIn = (cell: Cell = null): number | null =>
  cell === null ? null : finite(Date.parse(/T[\d:.]+$/.test(cell) ? `${cell}Z` : cell) / 1000);

/** The least and the most, with zero always between them. */
export function extentOf(values: (number | null)[]): [least: number, most: number] {
  const known = values.filter((value) => value !== null);
  return [Math.min(0, ...known), Math.max(0, ...known)];
}
