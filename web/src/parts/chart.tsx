import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import type { History, Point } from "../api/types";
import { useSignal } from "../state/signal";
import { theme } from "../state/theme";
import { NOTHING, sum } from "../text/numbers";
import { moment } from "../text/times";
import { Card } from "./layout";
import { type Look, plotOptions } from "./plot-options";

export interface Measure extends Look {
  title: string;
  of: (point: Point) => number | null;
}

type Series = [seconds: number[], values: (number | null)[]];

const SETTLED_SECONDS = 10;
// Any shorter, and the axis would have ticks within a second.
const LEAST_SPAN_SECONDS = 10;

const KEY_STEPS: Record<string, number | undefined> = {
  ArrowLeft: -1,
  ArrowRight: 1,
  PageUp: -10,
  PageDown: 10,
};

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
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const [pointed, setPointed] = useState<number | null>(null);
  const themeName = useSignal(theme);
  const series = seriesOf(history, measure);

  useEffect(() => {
    const element = frame.current;
    if (!element) return;
    const hooks = { setCursor: [({ cursor }: uPlot) => setPointed(cursor.idx ?? null)] };
    const made = new uPlot({ ...plotOptions(element, measure), hooks }, [[], []], element);
    const sizes = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: made.height }));
    sizes.observe(element);
    plot.current = made;
    return () => {
      sizes.disconnect();
      made.destroy();
    };
  }, [measure, themeName]);

  useEffect(() => {
    plot.current?.batch(() => {
      plot.current?.setData(series, false);
      // The first step may begin before the span does.
      const min = Math.min(secondsOf(history.from), series[0][0] ?? Infinity);
      plot.current?.setScale("x", { min, max: Math.max(secondsOf(history.to), min + LEAST_SPAN_SECONDS) });
    });
  }, [history, measure, themeName]);

  const [seconds, values] = series;
  const pointAt = (time?: number): void =>
    plot.current?.setCursor({ left: time === undefined ? -10 : plot.current.valToPos(time, "x"), top: 0 });

  function onKeyDown(event: KeyboardEvent): void {
    const step = KEY_STEPS[event.key];
    if (step === undefined) return;
    event.preventDefault();
    pointAt(seconds[Math.max(0, Math.min(seconds.length - 1, (pointed ?? seconds.length) + step))]);
  }

  function reading(): string {
    const [time, value] = pointed === null ? [] : [seconds[pointed], values[pointed]];
    if (time === undefined) return summaryOf(series, measure);
    const figure = typeof value === "number" ? measure.format(value) : NOTHING;
    return `${figure} at ${moment(1000 * time, Date.now())}`;
  }

  return (
    <Card title={measure.title} actions={<span class="reading">{reading()}</span>}>
      <div
        ref={frame}
        class="chart"
        role="img"
        aria-label={`${measure.title}: ${reading()}. The arrow keys read single points.`}
        tabIndex={0}
        onKeyDown={onKeyDown}
        onBlur={() => pointAt()}
      />
    </Card>
  );
}
