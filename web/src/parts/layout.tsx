import type { ComponentChildren, JSX } from "preact";

interface Props {
  title: string;
  note?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export const PageHead = ({ title, note, actions }: Props): JSX.Element => (
  <header class="page-head">
    <div>
      <h1>{title}</h1>
      <p class="muted">{note}</p>
    </div>
    <div class="actions">{actions}</div>
  </header>
);

export const Card = ({ title, note, actions, children }: Props): JSX.Element => (
  <section class="card" aria-label={title}>
    <header class="card-head">
      <h2>{title}</h2>
      {note && <p class="muted">{note}</p>}
      <div class="actions">{actions}</div>
    </header>
    {children}
  </section>
);

export const Figure = ({ label, value }: { label: string; value: ComponentChildren }): JSX.Element => (
  <div class="figure">
    <dt>{label}</dt>
    <dd>{value}</dd>
  </div>
);

/** A bar that only repeats a figure beside it, and so is hidden from screen readers. */
export const Meter = ({ fraction }: { fraction: number }): JSX.Element => (
  <span class="meter" aria-hidden="true">
    <span style={{ width: `${100 * fraction}%` }} />
  </span>
);
