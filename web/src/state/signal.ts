import { useLayoutEffect, useState } from "preact/hooks";

/** A value of the whole page that components can watch. */
export class Signal<Value> {
  readonly #watchers = new Set<(value: Value) => void>();

  constructor(public value: Value) {}

  set(value: Value): void {
    this.value = value;
    for (const watcher of this.#watchers) watcher(value);
  }

  watch(watcher: (value: Value) => void): () => void {
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }
}

export function useSignal<Value>(signal: Signal<Value>): Value {
  const [, setSeen] = useState(signal.value);
  useLayoutEffect(() => signal.watch(setSeen), [signal]);
  return signal.value;
}

/** A text that the browser remembers, and that all its tabs share; an empty one is forgotten. */
export function remembered(key: string): Signal<string> {
  const signal = new Signal(localStorage.getItem(key) ?? "");
  signal.watch((value) => (value ? localStorage.setItem(key, value) : localStorage.removeItem(key)));
  addEventListener("storage", () => {
    const stored = localStorage.getItem(key) ?? "";
    if (stored !== signal.value) signal.set(stored);
  });
  return signal;
}
