import type { HTMLAttributes } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { useSignal } from "../state/signal";
import { theme } from "../state/theme";

const KEY_STEPS: Record<string, number | undefined> = {
  ArrowLeft: -1,
  ArrowRight: 1,
  PageUp: -10,
  PageDown: 10,
};

interface Plot {
  /** It starts with no data, and is another one after a change of options or theme. */
  plot?: uPlot;
  /** The index of the point that the pointer or the keyboard is on. */
  pointed: number | null;
  /** For the element that holds the plot. */
  frameProps: (label: string) => HTMLAttributes<HTMLDivElement>;
}

/** Keeps a plot as wide as its frame, and lets the keyboard step through the points at `xs`. */
export function usePlot(optionsFor: (frame: HTMLElement) => uPlot.Options, xs: number[]): Plot {
  const frame = useRef<HTMLDivElement>(null);
  const [plot, setPlot] = useState<uPlot>();
  const [pointed, setPointed] = useState<number | null>(null);
  const themeName = useSignal(theme);

  useEffect(() => {
    const element = frame.current;
    if (!element) return;
    const hooks = { setCursor: [({ cursor }: uPlot) => setPointed(cursor.idx ?? null)] };
    const made = new uPlot({ ...optionsFor(element), hooks }, [[], []], element);
    const sizes = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: made.height }));
    sizes.observe(element);
    setPlot(made);
    return () => {
      sizes.disconnect();
      made.destroy();
    };
  }, [optionsFor, themeName]);

  function pointAt(index: number | null): void {
    const x = index === null ? undefined : xs[index];
    plot?.setCursor({ left: x === undefined ? -10 : plot.valToPos(x, "x"), top: 0 });
    // The cursor alone cannot tell apart the points that share a place.
    setPointed(x === undefined ? null : index);
  }

  function onKeyDown(event: KeyboardEvent): void {
    const step = KEY_STEPS[event.key];
    if (step === undefined) return;
    event.preventDefault();
    pointAt(Math.max(0, Math.min(xs.length - 1, (pointed ?? xs.length) + step)));
  }

  const frameProps = (label: string): HTMLAttributes<HTMLDivElement> => ({
    ref: frame,
    class: "chart",
    role: "img",
    "aria-label": `${label}. The arrow keys read single points.`,
    tabIndex: 0,
    onKeyDown,
    onBlur: () => pointAt(null),
  });
  return { plot, pointed, frameProps };
}
