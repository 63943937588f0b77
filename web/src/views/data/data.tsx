import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useSql } from "../../api/sql";
import { PageHead } from "../../parts/layout";
import { Empty, Loading } from "../../parts/states";
import { go, linkTo, linkWith, usePlace } from "../../state/place";
import { Catalog } from "./catalog";
import { draft, Editor } from "./editor";
import { Failure } from "./failure";
import { Result } from "./result";

export function DataView(): JSX.Element {
  // The URL holds the query that was run, so a link and the Back button both run theirs.
  const sql = usePlace().params.sql ?? "";
  const { outcome, repeat } = useSql(sql);
  const work = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (sql) draft.set(sql);
  }, [sql]);

  /** An edited query keeps its chart. */
  function run(text: string): void {
    if (text === sql) repeat();
    else go(linkWith({ sql: text }));
  }

  function startFrom(text: string): void {
    draft.set(text);
    if (text === sql) repeat();
    go(linkTo("data", { sql: text }));
    // On a phone the list of tables is far below the editor.
    work.current?.firstElementChild?.scrollIntoView({ block: "nearest" });
  }

  function answer(): JSX.Element {
    if (outcome && "error" in outcome) return <Failure error={outcome.error} sql={sql} />;
    if (outcome) return <Result {...outcome} />;
    return (
      <div class="card">
        {sql ? (
          <Loading what="the result" />
        ) : (
          <Empty icon="data" title="No query has run yet">
            Choose a table or an example, or write a query of your own.
          </Empty>
        )}
      </div>
    );
  }

  return (
    <>
      <PageHead title="Data" note="Ask the stored tables anything in SQL. A query can only read." />
      <div class="data">
        <div class="data-work" ref={work}>
          <Editor ran={sql} isRunning={sql !== "" && !outcome} onRun={run} onExample={startFrom} />
          {answer()}
        </div>
        <Catalog onChoose={startFrom} />
      </div>
    </>
  );
}
