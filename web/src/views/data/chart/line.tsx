import type { JSX } from "preact";
import { useCallback, useEffect, useMemo } from "preact/hooks";
import type { Cell } from "../../../api/sql";
import { usePlot } from "../../../parts/plot";
import { counted } from "../../../text/numbers";
import { unmasked } from "../../../text/words";
import type { Field } from "./axes";
import { lineOptions } from "./line-options";
import { pointsOf } from "./points";

export function Line({ rows, x, y }: { rows: Cell[][]; x: Field; y: Field }): JSX.Element {
  const points = useMemo(() => pointsOf(rows, x, y), [rows, x.index, y.index]);
  const optionsFor = useCallback((frame: HTMLElement) => lineOptions(frame, points), [points]);
  const { plot, pointed, frameProps } = usePlot(optionsFor, points.xs);
  useEffect(() => plot?.setData([points.xs, points.ys]), [plot]);

  function reading(): string {
    const row = pointed === null ? undefined : points.rows[pointed];
    if (row) return `${row[y.index] ?? "null"} at ${row[x.index] ?? "null"}`;
    const drawn = points.ys.filter((value) => value !== null).length;
    return [
      counted(drawn, "point"),
      ...(drawn < rows.length ? [`${counted(rows.length - drawn, "row")} with no value`] : []),
      ...(points.isOverTime ? ["UTC"] : []),
    ].join(" · ");
  }

  const name = unmasked(y.name);
  return (
    <figure class="result-figure">
      <figcaption>
        <strong>{name}</strong>
        <span class="reading">{reading()}</span>
      </figcaption>
      <div {...frameProps(`${name}: ${reading()}`)} />
    </figure>
  );
}
