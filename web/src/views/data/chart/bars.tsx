import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Cell } from "../../../api/sql";
import { unmasked } from "../../../text/words";
import { usePage } from "../pages";
import type { Field } from "./axes";
import { extentOf, numberIn } from "./values";

const PAGE_SIZE = 25;
const LONGEST_LABEL = 120;

function labelOf(cell: Cell = null): string {
  if (cell === null) return "null";
  return unmasked(cell.length > LONGEST_LABEL ? `${cell.slice(0, LONGEST_LABEL)}…` : cell);
}

interface ListProps {
  /** Every page has the scale of all rows. */
  all: Cell[][];
  rows: Cell[][];
  x: Field;
  y: Field;
}

function BarList({ all, rows, x, y }: ListProps): JSX.Element {
  const [least, most] = useMemo(() => extentOf(all.map((row) => numberIn(row[y.index]))), [all, y]);
  const share = (length: number): string => `${100 * (length / (most - least || 1))}%`;
  return (
    <figure class="result-figure">
      <figcaption>
        <strong>{unmasked(y.name)}</strong>
      </figcaption>
      <dl class="bars mono">
        {rows.map((row, line) => {
          const value = numberIn(row[y.index]) ?? 0;
          const place = { marginLeft: share(Math.min(0, value) - least), width: share(Math.abs(value)) };
          return (
            <div key={line}>
              <dt title={labelOf(row[x.index])}>{labelOf(row[x.index])}</dt>
              <dd class="bar" aria-hidden="true">
                {value !== 0 && <span class={value < 0 ? "negative" : undefined} style={place} />}
              </dd>
              <dd class="bar-value">{labelOf(row[y.index])}</dd>
            </div>
          );
        })}
      </dl>
    </figure>
  );
}

/** The bars lie on their side, which leaves room for labels as long as an address. */
export function Bars({ rows: all, x, drawn }: { rows: Cell[][]; x: Field; drawn: Field[] }): JSX.Element {
  const { rows, pager } = usePage(all, PAGE_SIZE);
  return (
    <>
      {drawn.map((y) => (
        <BarList key={y.id} {...{ all, rows, x, y }} />
      ))}
      {pager}
    </>
  );
}
