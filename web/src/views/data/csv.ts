// The rules are those of `ethidx export`, in src/query/export_format.cpp.
import type { Cell, SqlResult } from "../../api/sql";

const NEGATIVE_NUMBER = /^-\d+(\.\d*)?$/;
// A spreadsheet may skip blanks before a formula, and in some locales takes the full-width signs for one.
// An apostrophe gets another too, so that a reader can always take the first one off.
const MIGHT_RUN = /^(['\0-\x1f]|[ \t-\r]*[=+\-@\uff1d\uff0b\uff0d\uff20])/;
// Quotes, commas, blanks and line ends all come before the minus sign. Some locales split at a semicolon.
const SPECIAL = /[\0-,;]/;

/** An empty string is quoted, which tells it from a null. */
function csvCell(text: Cell): string {
  if (text === null) return "";
  const guard = MIGHT_RUN.test(text) && !NEGATIVE_NUMBER.test(text) ? "'" : "";
  return guard || text === "" || SPECIAL.test(text) ? `"${guard}${text.replaceAll('"', '""')}"` : text;
}

export const csvOf = ({ columns, rows }: SqlResult): string =>
  [columns.map(({ name }) => name), ...rows].map((row) => `${row.map(csvCell).join(",")}\n`).join("");
