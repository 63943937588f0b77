import type { JSX } from "preact";
import { useCallback, useEffect } from "preact/hooks";
import type { History, Point, Run } from "../api/types";
import { NOTHING, sum } from "../text/numbers";
import { moment } from "../text/times";
import { Card } from "./layout";
import { usePlot } from "./plot";
import { type Look, plotOptions } from "./plot-options";

export interface Measure extends Look {
  title: string;
  of: (point: Point) => number | null;
  /** Its mean over a whole run. */
  ofRun?: (run: Run) => number;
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

/** The run that the history shows from start to end, if it shows no other. */
function soleRun({ runs, from }: History, chosen?: number): Run | undefined {
  const [run, ...others] = runs.filter(({ id, ended_at }) =>
    chosen ? id === chosen : ended_at === null || secondsOf(ended_at) >= secondsOf(from),
  );
  return run && others.length === 0 && secondsOf(run.started_at) >= secondsOf(from) ? run : undefined;
}

/** A run's first and last steps are short, so the mean of its points is not the mean that its row has. */
function summaryOf([, values]: Series, { format, bars, ofRun }: Measure, run?: Run): string {
  const known = values.filter((value) => value !== null);
  if (known.length === 0) return "";
  if (bars) return `${format(sum(known))} in all`;
  const mean = run && ofRun ? ofRun(run) : sum(known) / known.length;
  return `mean ${format(mean)} · peak ${format(Math.max(mean, ...known))}`;
}

interface Props {
  history: History;
  measure: Measure;
  /** The id of the run to which the history was narrowed. */
  run?: number;
}

export function Chart({ history, measure, run }: Props): JSX.Element {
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
    if (time === undefined) return summaryOf(series, measure, soleRun(history, run));
    const figure = typeof value === "number" ? measure.format(value) : NOTHING;
    return `${figure} at ${moment(1000 * time, Date.now())}`;
  }

  return (
    <Card title={measure.title} actions={<span class="reading">{reading()}</span>}>
      <div {...frameProps(`${measure.title}: ${reading()}`)} />
    </Card>
  );
}
