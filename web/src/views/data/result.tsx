import type { JSX } from "preact";
import type { SqlResult } from "../../api/sql";
import { Choices } from "../../parts/controls";
import { Card } from "../../parts/layout";
import { Empty, Notice } from "../../parts/states";
import { linkWith, usePlace } from "../../state/place";
import { counted, milliseconds } from "../../text/numbers";
import { ResultChart } from "./chart/result-chart";
import { CopyLink } from "./copy-link";
import { DownloadCsv } from "./download";
import { ResultTable } from "./result-table";

export function Result({ result, tookMs }: { result: SqlResult; tookMs: number }): JSX.Element {
  const isChart = usePlace().params.show === "chart";
  const { rows, truncated } = result;
  const size = counted(rows.length, "row");
  const choices = [
    { text: "Table", link: linkWith({ show: undefined }), chosen: !isChart },
    { text: "Chart", link: linkWith({ show: "chart" }), chosen: isChart },
  ];
  return (
    <Card
      title="Result"
      note={<span role="status">{`${size} in ${milliseconds(tookMs)}`}</span>}
      actions={
        <>
          <Choices label="Show as" choices={choices} />
          <DownloadCsv result={result} />
          <CopyLink />
        </>
      }
    >
      {truncated && (
        <Notice tone="warn" title={`The result was cut short after ${size}.`}>
          A reply holds at most 10,000 rows or 8 MiB, and the table, the chart and the CSV have only those.
          Narrow the query, or use <code>ethidx sql</code> for all of it.
        </Notice>
      )}
      {rows.length > 0 && (isChart ? <ResultChart result={result} /> : <ResultTable result={result} />)}
      {rows.length === 0 && !truncated && <Empty icon="data" title="The query gave no rows" />}
    </Card>
  );
}
