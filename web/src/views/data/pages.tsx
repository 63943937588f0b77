import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { count } from "../../text/numbers";

interface Page<Row> {
  rows: Row[];
  /** How many rows come before these. */
  offset: number;
  pager: JSX.Element | false;
}

/** Pages through rows that are already here, since drawing thousands at once would freeze the page. */
export function usePage<Row>(all: Row[], size: number): Page<Row> {
  const [offset, setOffset] = useState(0);
  const last = Math.max(0, Math.ceil(all.length / size) - 1) * size;
  const rows = all.slice(offset, offset + size);
  const targets = {
    First: 0,
    Previous: Math.max(0, offset - size),
    Next: Math.min(last, offset + size),
    Last: last,
  };
  const pager = last > 0 && (
    <footer class="pager result-pager">
      <span class="muted">{`${count(offset + 1)} – ${count(offset + rows.length)} of ${count(all.length)}`}</span>
      {Object.entries(targets).map(([text, target]) => (
        <button key={text} class="button" aria-disabled={target === offset} onClick={() => setOffset(target)}>
          {text}
        </button>
      ))}
    </footer>
  );
  return { rows, offset, pager };
}
