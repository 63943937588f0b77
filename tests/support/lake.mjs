// Reads a folder of Parquet files with DuckDB.
import { DuckDBInstance } from "@duckdb/node-api";

// The extensions that it needs are built in, and it must fetch no other.
const duck = await (await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false", threads: "1" })).connect();

export const askDuck = async (query) => (await duck.runAndReadAll(query)).getRowObjectsJS();
