import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Field, type Fields, submitting } from "../../parts/controls";
import { go, linkTo } from "../../state/place";

const BLOCK = { inputMode: "numeric", pattern: " *[0-9][0-9,_]* *", title: "A block number" };

const FIELDS = {
  contract: { label: "Contract", placeholder: "0x…" },
  event: { label: "Event", placeholder: "Transfer", "aria-describedby": "event-hint" },
  transaction: { label: "Transaction", placeholder: "0x…" },
  from_block: { label: "From block", ...BLOCK },
  to_block: { label: "To block", ...BLOCK },
};

const APTOS_FIELDS = {
  ...FIELDS,
  event: { label: "Event", placeholder: "Name or type" },
  from_block: { ...BLOCK, label: "From version", title: "A ledger version" },
  to_block: { ...BLOCK, label: "To version", title: "A ledger version" },
};

/** The parameters of the URL that are terms of a search. */
export const termsIn = (params: Fields): Fields =>
  Object.fromEntries(Object.entries(params).filter(([name, value]) => value && Object.hasOwn(FIELDS, name)));

// A number can be pasted as the dashboard prints it.
const digitsOf = (text?: string): string | undefined => text?.replace(/[,_]/g, "");

interface Props {
  terms: Fields;
  onAptos: boolean;
  onRepeat: () => void;
}

export function Search({ terms, onAptos, onRepeat }: Props): JSX.Element {
  function search({ from_block, to_block, ...rest }: Fields): void {
    const link = linkTo("events", {
      ...rest,
      from_block: digitsOf(from_block),
      to_block: digitsOf(to_block),
    });
    if (link === location.hash) onRepeat();
    else go(link);
  }

  const form = useRef<HTMLFormElement>(null);
  // What is being typed stays, until a link or the Back button changes the terms.
  useLayoutEffect(() => {
    for (const input of form.current?.querySelectorAll("input") ?? []) input.value = terms[input.name] ?? "";
  }, [JSON.stringify(terms)]);
  return (
    <form ref={form} class="card search" role="search" onSubmit={submitting(search)}>
      {Object.entries(onAptos ? APTOS_FIELDS : FIELDS).map(([name, field]) => (
        <Field key={name} name={name} {...field} />
      ))}
      <div class="actions">
        <button class="button primary">Search</button>
        <button type="reset" class="button" onClick={() => go(linkTo("events"))}>
          Clear
        </button>
      </div>
      {!onAptos && (
        <small id="event-hint">
          Event takes what <code>--event</code> takes (a name, a signature, a declaration or a topic), or a view's
          name.
        </small>
      )}
    </form>
  );
}
