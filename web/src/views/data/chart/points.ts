import type { Cell } from "../../../api/sql";
import { isTime } from "../column-types";
import type { Field } from "./axes";
import { extentOf, numberIn, secondsIn } from "./values";

export interface Points {
  /** The rows that have an x, in its order. */
  rows: Cell[][];
  xs: number[];
  ys: (number | null)[];
  /** What `xs` and `ys` were divided by. */
  xUnit: number;
  yUnit: number;
  isOverTime: boolean;
  /** A line through rows that share an x would show a course that is not in the data. */
  isScatter: boolean;
}

/** uPlot draws no axis for numbers of over 17 digits, and amounts of tokens often have more. */
function unitFor(values: (number | null)[]): number {
  const [least, most] = extentOf(values);
  const largest = Math.max(-least, most);
  return largest > 1e12 || (largest > 0 && largest < 1e-6) ? 10 ** Math.floor(Math.log10(largest)) : 1;
}

export function pointsOf(rows: Cell[][], x: Field, y: Field): Points {
  const isOverTime = isTime(x);
  const placed = rows
    .flatMap((row) => {
      const at = (isOverTime ? secondsIn : numberIn)(row[x.index]);
      return at === null ? [] : [{ row, at, value: numberIn(row[y.index]) }];
    })
    .sort((a, b) => a.at - b.at);
  const xUnit = isOverTime ? 1 : unitFor(placed.map(({ at }) => at));
  const yUnit = unitFor(placed.map(({ value }) => value));
  return {
    rows: placed.map(({ row }) => row),
    xs: placed.map(({ at }) => at / xUnit),
    ys: placed.map(({ value }) => (value === null ? null : value / yUnit)),
    xUnit,
    yUnit,
    isOverTime,
    isScatter: placed.some(({ at }, index) => at === placed[index - 1]?.at),
  };
}
