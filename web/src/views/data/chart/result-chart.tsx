import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { SqlResult } from "../../../api/sql";
import { Empty } from "../../../parts/states";
import { go, linkWith, usePlace } from "../../../state/place";
import { unmasked } from "../../../text/words";
import { isNumber, isTime } from "../column-types";
import { type Axes, axesOf, type Field } from "./axes";
import { Bars } from "./bars";
import { Line } from "./line";

function AxisChoices({ fields, x, measures, drawn }: Axes): JSX.Element {
  function toggle(field: Field): void {
    const wanted = measures.filter((one) => drawn.includes(one) !== (one === field));
    go(linkWith({ y: wanted.map(({ id }) => id).join(",") }));
  }
  return (
    <div class="axis-choices">
      <div role="group" aria-label="Draw">
        <span class="muted">Draw</span>
        {measures.map((field) => (
          <label key={field.id}>
            <input
              type="checkbox"
              checked={drawn.includes(field)}
              disabled={drawn.length === 1 && drawn[0] === field}
              onChange={() => toggle(field)}
            />
            {unmasked(field.name)}
          </label>
        ))}
      </div>
      <div>
        <span class="muted">against</span>
        <select
          aria-label="Against"
          value={x.id}
          onChange={(event) => go(linkWith({ x: event.currentTarget.value }))}
        >
          {fields.map(({ id, name }) => (
            <option key={id} value={id}>
              {unmasked(name)}
            </option>
          ))}
        </select>
      </div>
    </div>
  );
}

/** Each column gets a scale of its own, since a count and an amount may be twenty digits apart. */
export function ResultChart({ result: { columns, rows } }: { result: SqlResult }): JSX.Element {
  const { x, y } = usePlace().params;
  const axes = useMemo(() => axesOf(columns, x, y), [columns, x, y]);
  if (!axes) {
    return (
      <Empty icon="history" title="There is nothing to chart">
        A chart needs a column of numbers, and another of times, numbers or categories to draw it against.
      </Empty>
    );
  }
  return (
    <>
      <AxisChoices {...axes} />
      {isTime(axes.x) || isNumber(axes.x) ? (
        axes.drawn.map((field) => <Line key={`${axes.x.id},${field.id}`} rows={rows} x={axes.x} y={field} />)
      ) : (
        <Bars rows={rows} x={axes.x} drawn={axes.drawn} />
      )}
    </>
  );
}
