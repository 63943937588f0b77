import type { JSX } from "preact";
import { Signal, useSignal } from "../../state/signal";
import { EXAMPLES } from "./recipes";

const [LEAST_LINES, MOST_LINES] = [5, 18];
const RUN_KEYS = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "Cmd+Enter" : "Ctrl+Enter";

/** What is in the editor. It outlasts a visit to another view. */
export const draft = new Signal("");

interface Props {
  /** The query whose result is shown. */
  ran: string;
  isRunning: boolean;
  onRun: (sql: string) => void;
  onExample: (sql: string) => void;
}

export function Editor({ ran, isRunning, onRun, onExample }: Props): JSX.Element {
  const text = useSignal(draft);
  const isEdited = ran !== "" && text !== ran;

  // The text is not trimmed, so that the line which an error names is the editor's.
  function run(event: Event): void {
    event.preventDefault();
    if (draft.value.trim()) onRun(draft.value);
  }

  return (
    <form class="card editor" aria-label="Query" onSubmit={run}>
      <textarea
        class="mono"
        aria-label="SQL"
        aria-keyshortcuts="Control+Enter Meta+Enter"
        placeholder="select event_name, count(*) from events group by 1 order by 2 desc"
        autocomplete="off"
        autocapitalize="off"
        autocorrect="off"
        spellcheck={false}
        rows={Math.min(MOST_LINES, Math.max(LEAST_LINES, text.split("\n").length + 1))}
        value={text}
        onInput={({ currentTarget }) => draft.set(currentTarget.value)}
        onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run(event)}
      />
      <div class="actions">
        <button class="button primary" aria-disabled={!text.trim() || (isRunning && !isEdited)}>
          Run
        </button>
        <span class="muted run-keys">{RUN_KEYS}</span>
        {isEdited && <span class="muted">Edited since the last run</span>}
      </div>
      <div class="examples" role="group" aria-label="Examples">
        <span class="muted">Examples</span>
        {EXAMPLES.map(({ title, sql }) => (
          <button key={title} type="button" aria-current={sql === text} onClick={() => onExample(sql)}>
            {title}
          </button>
        ))}
      </div>
    </form>
  );
}
