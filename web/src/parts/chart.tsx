import type { JSX } from "preact";
import { useCallback, useEffect } from "preact/hooks";
import type { History, Point } from "../api/types";
import { NOTHING, sum } from "../text/numbers";
import { moment } from "../text/times";
import { Card } from "./layout";
import { usePlot } from "./plot";
import { type Look, plotOptions } from "./plot-options";

export interface Measure extends Look {
  title: string;
  of: (point: Point) => number | null;
}

type Series = [seconds: number[], values: (number | null)[]];

const SETTLED_SECONDS = 10;
// Any shorter, and the axis would have ticks within a second.
const LEAST_SPAN_SECONDS = 10;

const secondsOf = (time: string): number => Date.parse(time) / 1000;

/** Rows are committed in bursts, so the rate of a step that has only just begun is noise. */
function settledPoints({ points, step_seconds, to }: History): Point[] {
  const isSettled = ({ time }: Point): boolean =>
    secondsOf(to) - secondsOf(time) >= Math.min(step_seconds, SETTLED_SECONDS);
  return points.length > 2 ? points.filter(isSettled) : points;
}

/** A null breaks the line where no run was alive. */
function seriesOf(history: History, measure: Measure): Series {
  const { step_seconds } = history;
  const [seconds, values]: Series = [[], []];
  for (const point of measure.bars ? history.points : settledPoints(history)) {
    const [time, before] = [secondsOf(point.time), seconds.at(-1)];
    if (before !== undefined && time - before > Math.max(1.5 * step_seconds, 3)) {
      seconds.push(before + step_seconds);
      values.push(null);
    }
    seconds.push(time);
    values.push(measure.of(point));
  }
  return [seconds, values];
}

function summaryOf([, values]: Series, { format, bars }: Measure): string {
  const known = values.filter((value) => value !== null);
  if (known.length === 0) return "";
  if (bars) return `${format(sum(known))} in all`;
  return `mean ${format(sum(known) / known.length)} · peak ${format(Math.max(...known))}`;
}

export function Chart({ history, measure }: { history: History; measure: Measure }): JSX.Element {
  const series = seriesOf(history, measure);
  const [seconds, values] = series;
  const optionsFor = useCallback((frame: HTMLElement) => plotOptions(frame, measure), [measure]);
  const { plot, pointed, frameProps } = usePlot(optionsFor, seconds);

  useEffect(() => {
    plot?.batch(() => {
      plot.setData(series, false);
      // The first step may begin before the span does.
      const min = Math.min(secondsOf(history.from), seconds[0] ?? Infinity);
      plot.setScale("x", { min, max: Math.max(secondsOf(history.to), min + LEAST_SPAN_SECONDS) });
    });
  }, [history, plot]);

  function reading(): string {
    const [time, value] = pointed === null ? [] : [seconds[pointed], values[pointed]];
    if (time === undefined) return summaryOf(series, measure);
    const figure = typeof value === "number" ? measure.format(value) : NOTHING;
    return `${figure} at ${moment(1000 * time, Date.now())}`;
  }

  return (
    <Card title={measure.title} actions={<span class="reading">{reading()}</span>}>
      <div {...frameProps(`${measure.title}: ${reading()}`)} />
    </Card>
  );
}
