import type { JSX } from "preact";
import { useCopy } from "../../parts/copy";
import { Icon } from "../../parts/icon";
import { usePlace } from "../../state/place";

export function CopyLink(): JSX.Element {
  const [isCopied, copy] = useCopy(usePlace());
  return (
    <>
      <button class="button" aria-live="polite" onClick={() => copy(location.href)}>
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
