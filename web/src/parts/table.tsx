import { type ComponentChildren, Fragment, type JSX } from "preact";
import { Icon } from "./icon";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** On a phone a row is a grid: `lead` heads it, `text` takes a whole line, and `state` or `action` its corner. */
  kind?: "lead" | "text" | "number" | "state" | "action";
  sortKey?: string;
}

export interface Sorting {
  key: string;
  ascending: boolean;
  choose: (key: string) => void;
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  keyOf: (row: Row) => string | number;
  sorting?: Sorting;
  /** How many cells stand side by side on a phone. */
  across?: number;
  /** Shown under its row, across the table. */
  detailOf?: (row: Row) => ComponentChildren;
}

function Heading<Row>({ column, sorting }: { column: Column<Row>; sorting?: Sorting }): JSX.Element {
  const { title, kind, sortKey } = column;
  if (!sorting || !sortKey) {
    return (
      <th class={kind}>
        <span class={kind === "action" ? "unseen" : undefined}>{title}</span>
      </th>
    );
  }
  const direction = sorting.ascending ? "ascending" : "descending";
  const isChosen = sorting.key === sortKey;
  return (
    <th class={kind} aria-sort={isChosen ? direction : undefined}>
      <button onClick={() => sorting.choose(sortKey)}>
        {title}
        {isChosen && <Icon name={sorting.ascending ? "up" : "down"} />}
      </button>
    </th>
  );
}

export function Table<Row>({
  label,
  columns,
  rows,
  keyOf,
  sorting,
  across = 3,
  detailOf,
}: Props<Row>): JSX.Element {
  function rowsFor(row: Row): JSX.Element {
    const detail = detailOf?.(row);
    return (
      <Fragment key={keyOf(row)}>
        <tr>
          {columns.map(({ title, kind, cell }) => (
            <td key={title} class={kind} data-label={title}>
              {cell(row)}
            </td>
          ))}
        </tr>
        {detail && (
          <tr class="detail">
            <td colSpan={columns.length}>{detail}</td>
          </tr>
        )}
      </Fragment>
    );
  }

  return (
    <div class="table-frame">
      <table aria-label={label} class={sorting && "sortable"} style={{ "--across": across }}>
        <thead>
          <tr>
            {columns.map((column) => (
              <Heading key={column.title} column={column} sorting={sorting} />
            ))}
          </tr>
        </thead>
        <tbody>{rows.map(rowsFor)}</tbody>
      </table>
    </div>
  );
}
