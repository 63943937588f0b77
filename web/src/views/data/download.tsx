import type { JSX } from "preact";
import type { SqlResult } from "../../api/sql";
import { Icon } from "../../parts/icon";
import { csvOf } from "./csv";

// A browser may read the file only after it has asked where to save it.
const KEPT_MS = 60_000;

export function DownloadCsv({ result }: { result: SqlResult }): JSX.Element {
  function save(): void {
    const href = URL.createObjectURL(new Blob([csvOf(result)], { type: "text/csv;charset=utf-8" }));
    const download = result.truncated ? "ethidx-truncated.csv" : "ethidx.csv";
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
  }
  return (
    <button class="button" aria-label="Download CSV" onClick={save}>
      <Icon name="download" />
      CSV
    </button>
  );
}
