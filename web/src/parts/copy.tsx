import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Icon } from "./icon";

const CONFIRMED_MS = 2500;
const REFUSED_MS = 10_000;

/** Plain HTTP has no `navigator.clipboard`, and leaves only this older way. */
function copyByCommand(text: string): boolean {
  const focused = document.activeElement;
  const holder = Object.assign(document.createElement("textarea"), { value: text, readOnly: true });
  holder.className = "copy-holder";
  document.body.append(holder);
  holder.select();
  // eslint-disable-next-line @typescript-eslint/no-deprecated
  const isCopied = document.execCommand("copy");
  holder.remove();
  if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
  return isCopied;
}

async function copy(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    return copyByCommand(text);
  }
}

/** Whether the last copy worked, for a moment or until `subject` changes; and how to make one. */
export function useCopy(subject: unknown): [isCopied: boolean | undefined, copy: (text: string) => void] {
  const [isCopied, setCopied] = useState<boolean>();
  useEffect(() => () => setCopied(undefined), [subject]);
  useEffect(() => {
    if (isCopied === undefined) return;
    const timer = setTimeout(() => setCopied(undefined), isCopied ? CONFIRMED_MS : REFUSED_MS);
    return () => clearTimeout(timer);
  }, [isCopied]);
  return [isCopied, (text) => void copy(text).then(setCopied)];
}

export function CopyButton({ text, what }: { text: string; what: string }): JSX.Element {
  const [isCopied, copyText] = useCopy(text);
  const outcome = isCopied ? "Copied" : "The browser refused to copy";
  const label = isCopied === undefined ? `Copy ${what}` : outcome;
  return (
    <button class="value-tool" title={label} aria-label={label} aria-live="polite" onClick={() => copyText(text)}>
      <Icon name={isCopied === undefined ? "copy" : isCopied ? "good" : "bad"} />
    </button>
  );
}
