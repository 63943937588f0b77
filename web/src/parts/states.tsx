import type { ComponentChildren, JSX } from "preact";
import type { Polled } from "../api/poll";
import { useHasExited } from "../state/ending";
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

/** With `floating` it stands over an older reply, which keeps its place and the keyboard's focus. */
export const Loading = ({ what, floating }: { what: string; floating?: boolean }): JSX.Element => (
  <div class={floating ? "loading floating" : "loading empty"} role="status">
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
export function Loaded<Data>({ polled, what, children }: LoadedProps<Data>): JSX.Element {
  const { data, error, isLoading } = polled;
  if (useHasExited() && error && data === undefined) {
    return (
      <Empty icon="quiet" title="ethidx has exited">
        Run <code>ethidx serve</code> to see {what}.
      </Empty>
    );
  }
  const isNews = error && (data === undefined || !error.isPageWide);
  return (
    <>
      {isNews && (
        <Notice tone="bad" title={`Could not load ${what}:`}>
          {error.message}
        </Notice>
      )}
      {isLoading && <Loading what={what} floating={data !== undefined} />}
      {data !== undefined && children(data)}
    </>
  );
}
