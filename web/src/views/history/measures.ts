import type { Measure } from "../../parts/chart";
import { count, milliseconds, rough } from "../../text/numbers";

export const EVENT_RATE: Measure = {
  title: "Events a second",
  of: (point) => point.events_per_second,
  ofRun: ({ events, duration_seconds }) => duration_seconds && events / duration_seconds,
  format: rough,
  colour: "--accent",
};

export const MEASURES: Measure[] = [
  {
    title: "Blocks a second",
    of: (point) => point.blocks_per_second,
    ofRun: (run) => run.blocks_per_second,
    format: rough,
    colour: "--accent",
  },
  EVENT_RATE,
  { title: "Endpoint latency", of: (point) => point.latency_ms, format: milliseconds, colour: "--latency" },
  { title: "Failed requests", of: (point) => point.errors, format: count, colour: "--bad", bars: true },
];
