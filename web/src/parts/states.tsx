import type { ComponentChildren, JSX } from "preact";
import type { Polled } from "../api/poll";
import { capitalised } from "../text/words";
import type { Tone } from "./badge";
import { Icon, type IconName } from "./icon";

interface Message {
  title: string;
  children?: ComponentChildren;
}

export const Empty = ({ icon, title, children }: Message & { icon: IconName }): JSX.Element => (
  <div class="empty">
    <Icon name={icon} />
    <strong>{title}</strong>
    {children && <p>{children}</p>}
  </div>
);

export const Notice = ({ tone, title, children }: Message & { tone: Tone }): JSX.Element => (
  <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
    <Icon name={tone} />
    <p>
      <strong>{capitalised(title)}</strong> {children}
    </p>
  </div>
);

export const Loading = ({ what }: { what: string }): JSX.Element => (
  <div class="empty loading" role="status">
    <span class="spinner" />
    Loading {what}…
  </div>
);

interface LoadedProps<Data> {
  polled: Polled<Data>;
  what: string;
  children: (data: Data) => ComponentChildren;
}

/** Shows a reply, or says why there is none. */
export function Loaded<Data>({ polled: { data, error }, what, children }: LoadedProps<Data>): JSX.Element {
  const isNews = error && (data === undefined || !error.isPageWide);
  return (
    <>
      {isNews && (
        <Notice tone="bad" title={`Could not load ${what}:`}>
          {error.message}
        </Notice>
      )}
      {data === undefined ? !error && <Loading what={what} /> : children(data)}
    </>
  );
}
