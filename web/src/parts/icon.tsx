import type { JSX } from "preact";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z";

// Strokes on a grid of 16. Each tone has an outline of its own, so that none depends on its colour.
const PATHS = {
  good: `${RING}M5.4 8.2l1.8 1.8 3.4-3.8`,
  busy: `${RING}M6.75 5.75v4.5L10.25 8z`,
  quiet: `${RING}M5.5 8h5`,
  warn: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
  bad: "M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4zM6 6l4 4M10 6l-4 4",
  overview: "M2 2h5v5H2zM9 2h5v5H9zM2 9h12v5H2z",
  history: "M2 2v12h12M5 10l2.5-3.5 2.5 2L14 4",
  endpoints: "M2 2.5h12v4.5H2zM2 9h12v4.5H2zM4.75 4.75h.01M4.75 11.25h.01",
  workers: "M4 4h8v8H4zM6.5 1.5V4M9.5 1.5V4M6.5 12v2.5M9.5 12v2.5M1.5 6.5H4M1.5 9.5H4M12 6.5h2.5M12 9.5h2.5",
  errors: `${RING}M8 5v3.5M8 11v.01`,
  events: "M5.5 4H14M5.5 8H14M5.5 12H14M2.25 4h.01M2.25 8h.01M2.25 12h.01",
  data: "M2.5 4c0-3 11-3 11 0s-11 3-11 0v8c0 3 11 3 11 0V4M2.5 8c0 3 11 3 11 0",
  link: "M6.25 9.75l3.5-3.5M7 4.5l1.4-1.4a3.2 3.2 0 0 1 4.5 4.5L11.5 9M9 11.5l-1.4 1.4a3.2 3.2 0 0 1-4.5-4.5L4.5 7",
  copy: "M5.5 5.5H14V14H5.5zM10.5 3V2H2v8.5h1",
  outside: "M9.5 2H14v4.5M14 2L7.5 8.5M12 9.5V14H2V4h4.5",
  download: "M8 2v8M4.75 7L8 10.25 11.25 7M2.5 13.5h11",
  light:
    "M8 5.25a2.75 2.75 0 1 0 0 5.5 2.75 2.75 0 0 0 0-5.5zM8 1.25v1.25M8 13.5v1.25M1.25 8H2.5M13.5 8h1.25M3.2 3.2l.9 .9M11.9 11.9l.9 .9M3.2 12.8l.9-.9M11.9 4.1l.9-.9",
  dark: "M13.75 9.5A6 6 0 1 1 6.5 2.25a4.9 4.9 0 0 0 7.25 7.25z",
  add: "M8 3v10M3 8h10",
  close: "M4 4l8 8M12 4l-8 8",
  remove: "M2.5 4.25h11M6 4V2.25h4V4M4 4.5l.6 9.25h6.8L12 4.5",
  retry: "M13.25 8.5a5.25 5.25 0 1 1-1.75-4.4L13.25 5.75M13.5 2.25V6H9.75",
  lock: "M3.25 7h9.5v7h-9.5zM5.25 7V4.75a2.75 2.75 0 0 1 5.5 0V7",
  next: "M6 3.5L10.5 8 6 12.5",
  down: "M8 3v10M4.5 9.5L8 13l3.5-3.5",
  up: "M8 13V3M4.5 6.5L8 3l3.5 3.5",
};

export type IconName = keyof typeof PATHS;

export const Icon = ({ name }: { name: IconName }): JSX.Element => (
  <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
);
