import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Cell, SqlResult } from "../../api/sql";
import { count } from "../../text/numbers";
import { unmasked } from "../../text/words";
import { isNumber, shortType } from "./column-types";
import { usePage } from "./pages";

const [MOST_ROWS, MOST_CELLS] = [100, 4000];
// A hash, or a number of 256 bits with its sign and point, is always whole.
const SHOWN_LETTERS = 120;

function LongValue({ text }: { text: string }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      {isOpen ? (
        <div class="whole-value">{unmasked(text)}</div>
      ) : (
        `${unmasked(text.slice(0, SHOWN_LETTERS))}… `
      )}
      <button class="text-button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        {isOpen ? "Show less" : `Show all ${count(text.length)} characters`}
      </button>
    </>
  );
}

function shown(cell: Cell): JSX.Element | string {
  if (cell === null) return <i class="muted">null</i>;
  return cell.length > SHOWN_LETTERS ? <LongValue text={cell} /> : unmasked(cell);
}

/** A query may have any columns, so on a phone this scrolls sideways where the other tables become cards. */
export function ResultTable({ result }: { result: SqlResult }): JSX.Element {
  const { columns } = result;
  const { rows, offset, pager } = usePage(
    result.rows,
    Math.min(MOST_ROWS, Math.ceil(MOST_CELLS / columns.length)),
  );
  const frame = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => frame.current?.scrollTo({ top: 0 }), [offset]);
  const classes = columns.map((column) => (isNumber(column) ? "number" : undefined));
  return (
    <>
      <div ref={frame} class="result-grid" role="group" aria-label="Rows" tabIndex={0}>
        <table>
          <thead>
            <tr>
              {columns.map((column, index) => (
                <th key={index} class={classes[index]}>
                  {unmasked(column.name)}
                  <small>{shortType(column)}</small>
                </th>
              ))}
            </tr>
          </thead>
          <tbody class="mono" key={offset}>
            {rows.map((row, line) => (
              <tr key={line}>
                {row.map((cell, index) => (
                  <td key={index} class={classes[index]}>
                    {shown(cell)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {pager}
    </>
  );
}
