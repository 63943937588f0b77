import type { SqlColumn } from "../../api/types";

const NUMBERS = new Set(["smallint", "integer", "bigint", "numeric", "real", "double precision"]);
const TIMES = new Set(["date", "timestamp with time zone", "timestamp without time zone"]);

const SHORT_NAMES: Record<string, string | undefined> = {
  "timestamp with time zone": "timestamptz",
  "timestamp without time zone": "timestamp",
  "character varying": "varchar",
};

export const isNumber = ({ type }: SqlColumn): boolean => NUMBERS.has(type);

export const isTime = ({ type }: SqlColumn): boolean => TIMES.has(type);

export const shortType = ({ type }: SqlColumn): string => SHORT_NAMES[type] ?? type;
