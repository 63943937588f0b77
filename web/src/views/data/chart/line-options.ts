import uPlot from "uplot";
import { plotOptions } from "../../../parts/plot-options";
import type { Points } from "./points";
import { extentOf } from "./values";

const DAY = 86_400;

const numbers = (options: Intl.NumberFormatOptions): Intl.NumberFormat =>
  new Intl.NumberFormat("en", options);
const compact = numbers({ notation: "compact", maximumSignificantDigits: 3 });
const scientific = numbers({ notation: "scientific", maximumSignificantDigits: 3 });
const plain = numbers({ maximumSignificantDigits: 13 });

function shortNumber(value: number): string {
  const size = Math.abs(value);
  if (size === 0) return "0";
  return size >= 1e15 || size < 1e-3 ? scientific.format(value).toLowerCase() : compact.format(value);
}

const inUtc = (options: Intl.DateTimeFormatOptions): Intl.DateTimeFormat =>
  new Intl.DateTimeFormat("en-GB", { ...options, timeZone: "UTC" });
const [second, minute] = [inUtc({ timeStyle: "medium" }), inUtc({ timeStyle: "short" })];
const [day, month] = [inUtc({ day: "numeric", month: "short" }), inUtc({ month: "short", year: "numeric" })];

/** In UTC like the table, or a sum by day would seem to belong to the evening before. */
function timeLabel(seconds: number, step: number): string {
  const format = step >= 28 * DAY ? month : seconds % DAY === 0 ? day : step < 60 ? second : minute;
  return format.format(1000 * seconds);
}

/** The look of the other charts, with axes that take any numbers. */
export function lineOptions(frame: HTMLElement, points: Points): uPlot.Options {
  const { ys, xUnit, yUnit, isOverTime, isScatter } = points;
  const usual = plotOptions(frame, { colour: "--accent", format: (tick) => shortNumber(tick * yUnit) });
  const [xAxis, yAxis = {}] = usual.axes ?? [];
  const line = usual.series[1];
  const [least, most] = extentOf(ys);
  const margin = isOverTime ? DAY : 1;

  // Block numbers that are close together differ only in their last digits.
  function xLabel(tick: number, step: number): string {
    if (isOverTime) return timeLabel(tick, step);
    return xUnit === 1 ? plain.format(tick) : shortNumber(tick * xUnit);
  }

  return {
    ...usual,
    padding: [10, 36, 0, 0],
    tzDate: (seconds) => uPlot.tzDate(new Date(1000 * seconds), "Etc/UTC"),
    scales: {
      x: {
        time: isOverTime,
        range: (_, min, max) => (min === max ? [min - margin, max + margin] : [min, max]),
      },
      y: { range: least === most ? [0, 1] : [1.1 * least, 1.1 * most] },
    },
    axes: [
      {
        ...xAxis,
        space: isOverTime ? 60 : 84,
        values: (_, ticks, _axis, _space, step) => ticks.map((tick) => xLabel(tick, step)),
      },
      yAxis,
    ],
    series: [
      {},
      {
        ...line,
        ...(isScatter && { paths: () => null, points: { ...line?.points, show: true, filter: null } }),
      },
    ],
  };
}
