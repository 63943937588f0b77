import uPlot from "uplot";
import { dayOf, toTheMinute, toTheSecond } from "../text/times";

export interface Look {
  /** A custom property of the theme. */
  colour: string;
  format: (value: number) => string;
  bars?: boolean;
}

const COUNT_STEPS = [1, 2, 5].flatMap((digit) => [1, 10, 100, 1e3, 1e4, 1e5, 1e6].map((ten) => digit * ten));

function timeLabel(seconds: number, stepSeconds: number): string {
  if (stepSeconds < 60) return toTheSecond(1000 * seconds);
  const clock = toTheMinute(1000 * seconds);
  return clock === "00:00" ? dayOf(1000 * seconds) : clock;
}

/** Reads the theme's colours, so a plot must be made again when the theme changes. */
export function plotOptions(frame: HTMLElement, { colour, format, bars }: Look): uPlot.Options {
  const style = getComputedStyle(frame);
  const ink = style.getPropertyValue(colour);
  const axis: uPlot.Axis = {
    stroke: style.getPropertyValue("--muted"),
    font: `11px ${style.fontFamily}`,
    ticks: { show: false },
  };
  return {
    width: frame.clientWidth,
    height: frame.clientHeight,
    padding: [10, 24, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, points: { size: 7, fill: ink } },
    scales: { y: { range: (_, _least, most) => [0, 1.1 * most || 1] } },
    axes: [
      {
        ...axis,
        size: 26,
        space: 84,
        grid: { show: false },
        values: (_, ticks, _axis, _space, step) => ticks.map((tick) => timeLabel(tick, step)),
      },
      {
        ...axis,
        size: 52,
        space: 32,
        grid: { stroke: style.getPropertyValue("--line"), width: 1 },
        values: (_, ticks) => ticks.map(format),
        ...(bars && { incrs: COUNT_STEPS.toSorted((a, b) => a - b) }),
      },
    ],
    series: [
      {},
      bars
        ? { fill: ink, width: 0, points: { show: false }, paths: uPlot.paths.bars?.({ size: [0.7, 12, 2] }) }
        : {
            stroke: ink,
            fill: `${ink}1f`,
            width: 1.75,
            points: { show: false, size: 5, fill: ink, filter: lonePoints },
          },
    ],
  };
}

/** A point with no neighbour has no line to show it. */
function lonePoints({ data: [, values = []] }: uPlot): number[] {
  const has = (index: number): boolean => typeof values[index] === "number";
  return Array.from(values, (_, index) => index).filter((i) => has(i) && !has(i - 1) && !has(i + 1));
}
