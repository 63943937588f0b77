import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Icon } from "../../parts/icon";
import { usePlace } from "../../state/place";

const CONFIRMED_MS = 2500;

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
  if (focused instanceof HTMLElement) focused.focus();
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

export function CopyLink(): JSX.Element {
  const place = usePlace();
  const [isCopied, setCopied] = useState<boolean>();
  useEffect(() => () => setCopied(undefined), [place]);
  useEffect(() => {
    if (!isCopied) return;
    const timer = setTimeout(() => setCopied(undefined), CONFIRMED_MS);
    return () => clearTimeout(timer);
  }, [isCopied]);
  return (
    <>
      <button class="button" aria-live="polite" onClick={() => void copy(location.href).then(setCopied)}>
        <Icon name={isCopied ? "good" : "link"} />
        {isCopied ? "Copied" : "Copy link"}
      </button>
      {isCopied === false && (
        <span class="muted" role="status">
          The browser refused. Copy the link from the address bar.
        </span>
      )}
    </>
  );
}
