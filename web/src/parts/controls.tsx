import type { InputHTMLAttributes, JSX } from "preact";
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
