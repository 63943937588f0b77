import type { ComponentChildren, JSX } from "preact";
import type { Query } from "../api/client";
import { go, linkWith, usePlace } from "../state/place";
import { count } from "../text/numbers";

interface PagerProps {
  /** Each button's text and what it does. One that does nothing is disabled, but keeps the keyboard's focus. */
  pages: Record<string, (() => void) | false>;
  children?: ComponentChildren;
}

/** A new page is read from its first row. */
function showTopOfList(button: HTMLElement): void {
  const list = button.closest("details, .card");
  const covered = document.querySelector(".top-bar")?.getBoundingClientRect().bottom ?? 0;
  if (list) scrollBy(0, Math.min(0, list.getBoundingClientRect().top - covered));
}

const Pager = ({ pages, children }: PagerProps): JSX.Element => (
  <footer class="pager">
    <span class="muted">{children}</span>
    {Object.values(pages).some(Boolean) &&
      Object.entries(pages).map(([text, turn]) => (
        <button
          key={text}
          class="button"
          aria-disabled={!turn}
          onClick={({ currentTarget }) => {
            if (!turn) return;
            turn();
            showTopOfList(currentTarget);
          }}
        >
          {text}
        </button>
      ))}
  </footer>
);

interface Extent {
  total: number;
  pageSize: number;
}

export function CountedPager({
  total,
  pageSize,
  offset,
  turnTo,
}: Extent & { offset: number; turnTo: (offset: number) => void }): JSX.Element {
  const end = Math.min(total, offset + pageSize);
  const pages = {
    Previous: offset > 0 && (() => turnTo(Math.max(0, offset - pageSize))),
    Next: end < total && (() => turnTo(end)),
  };
  return (
    <Pager pages={pages}>{offset < total && `${count(offset + 1)} – ${count(end)} of ${count(total)}`}</Pager>
  );
}

/** Pages by the `offset` in the URL. */
export const OffsetPager = (extent: Extent): JSX.Element => (
  <CountedPager
    {...extent}
    offset={Number(usePlace().params.offset ?? 0)}
    turnTo={(offset) => go(linkWith({ offset: offset || undefined }))}
  />
);

interface CursorProps {
  /** The parameter of the URL that holds the cursor. */
  name: string;
  next: string | number | null;
  olderText?: string;
  children?: ComponentChildren;
}

/** The API's cursors lead only to older rows, so the URL keeps those of the pages passed, in `trail`. */
export function CursorPager({ name, next, olderText = "Older", children }: CursorProps): JSX.Element {
  const { [name]: cursor, trail } = usePlace().params;
  const passed = cursor && trail ? trail.split(" ") : [];
  const to = (at: Query[string], before: string[]) => (): void =>
    go(linkWith({ [name]: at, trail: before.join(" ") }));
  const pages = {
    Newest: cursor !== undefined && to(undefined, []),
    Newer: cursor !== undefined && to(passed.at(-1), passed.slice(0, -1)),
    // While the next page loads, `next` is still that of the page before.
    [olderText]: next !== null && String(next) !== cursor && to(next, cursor ? [...passed, cursor] : []),
  };
  return <Pager pages={pages}>{children}</Pager>;
}
