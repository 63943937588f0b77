import type { ComponentChildren, InputHTMLAttributes, JSX } from "preact";
import { go, linkWith, usePlace } from "../state/place";
import { count } from "../text/numbers";
import { Icon } from "./icon";

export interface Choice {
  text: string;
  link: string;
  chosen: boolean;
}

export const Choices = ({ label, choices }: { label: string; choices: Choice[] }): JSX.Element => (
  <div class="choices" role="group" aria-label={label}>
    {choices.map(({ text, link, chosen }) => (
      <a key={text} href={link} aria-current={chosen}>
        {text}
      </a>
    ))}
  </div>
);

/** Something that narrows the view, as a link to the view without it. */
export const Narrowing = ({ text, without }: { text: string; without: string }): JSX.Element => (
  <a class="button narrowing" href={without} aria-label={`${text}: clear this filter`}>
    {text}
    <Icon name="close" />
  </a>
);

interface PagerProps {
  /** Each button's text and link. One with no link is disabled, but keeps the keyboard's focus. */
  pages: Record<string, string | false>;
  children?: ComponentChildren;
}

export const Pager = ({ pages, children }: PagerProps): JSX.Element => (
  <footer class="pager">
    <span class="muted">{children}</span>
    {Object.values(pages).some(Boolean) &&
      Object.entries(pages).map(([text, link]) => (
        <button key={text} class="button" aria-disabled={!link} onClick={() => link && go(link)}>
          {text}
        </button>
      ))}
  </footer>
);

/** Pages by the `offset` in the URL. */
export function OffsetPager({ total, pageSize }: { total: number; pageSize: number }): JSX.Element {
  const offset = Number(usePlace().params.offset ?? 0);
  const end = Math.min(total, offset + pageSize);
  const pages = {
    Previous: offset > 0 && linkWith({ offset: Math.max(0, offset - pageSize) || undefined }),
    Next: end < total && linkWith({ offset: end }),
  };
  return (
    <Pager pages={pages}>{offset < total && `${count(offset + 1)} – ${count(end)} of ${count(total)}`}</Pager>
  );
}

export const Field = ({ label, ...input }: { label: string } & InputHTMLAttributes): JSX.Element => (
  <label class="field">
    <span>{label}</span>
    <input autocomplete="off" autocapitalize="off" spellcheck={false} {...input} />
  </label>
);

export type Fields = Record<string, string | undefined>;

/** A submit handler that gets the form's fields, trimmed, without the empty ones. */
export const submitting =
  (handle: (fields: Fields) => void) =>
  (event: SubmitEvent): void => {
    event.preventDefault();
    const entries = [...new FormData(event.currentTarget as HTMLFormElement)] as [string, string][];
    handle(Object.fromEntries(entries.map(([name, value]) => [name, value.trim() || undefined])));
  };
