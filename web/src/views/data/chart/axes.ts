// Which columns a chart draws, from the URL or else by their types.
import type { SqlColumn } from "../../../api/types";
import { isNumber, isTime } from "../column-types";

const MOST_BY_DEFAULT = 3;
// Such numbers name a row, and seldom measure anything.
const NAMING = /(^|_)(id|index)$|^(block_number|version)$/;

export interface Field extends SqlColumn {
  index: number;
  /** Its name in a link. It has no comma, and no other column has the same. */
  id: string;
}

export interface Axes {
  fields: Field[];
  x: Field;
  /** The columns that could be drawn against `x`. */
  measures: Field[];
  drawn: Field[];
}

function fieldsOf(columns: SqlColumn[]): Field[] {
  return columns.map((column, index) => {
    const isFirst = columns.findIndex(({ name }) => name === column.name) === index;
    return { ...column, index, id: encodeURIComponent(column.name) + (isFirst ? "" : `:${index + 1}`) };
  });
}

/** A choice that these columns lack is passed over, since it may be left from an earlier query. */
export function axesOf(columns: SqlColumn[], chosenX?: string, chosenY = ""): Axes | undefined {
  const fields = fieldsOf(columns);
  const numbers = fields.filter(isNumber);
  // The only number is needed for the other axis.
  const candidates = fields.filter((field) => numbers.some((number) => number !== field));
  const x =
    candidates.find(({ id }) => id === chosenX) ??
    candidates.find(isTime) ??
    candidates.find((field) => !isNumber(field)) ??
    candidates[0];
  if (!x) return undefined;
  const measures = numbers.filter((field) => field !== x);
  const drawn = [
    measures.filter(({ id }) => chosenY.split(",").includes(id)),
    measures.filter(({ name }) => !NAMING.test(name)).slice(0, MOST_BY_DEFAULT),
  ].find((some) => some.length > 0);
  return { fields: candidates, x, measures, drawn: drawn ?? measures.slice(-1) };
}
