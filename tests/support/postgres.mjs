// A throwaway PostgreSQL cluster on loopback, one for each test process.
import { execFile, execFileSync, spawnSync } from "node:child_process";
import { chmodSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { freePort } from "./loopback.mjs";

const DEBIAN_VERSIONS = "/usr/lib/postgresql";

// Block numbers and counts are far below 2^53.
pg.types.setTypeParser(pg.types.builtins.INT8, Number);

/** The path of a PostgreSQL program. Throws where no server is installed: the tests fail, and never skip. */
export function postgresProgram(name) {
  if (process.env.POSTGRES_BIN) return join(process.env.POSTGRES_BIN, name);
  const versions = existsSync(DEBIAN_VERSIONS) ? readdirSync(DEBIAN_VERSIONS).sort((a, b) => b - a) : [];
  const folders = [...versions.map((v) => join(DEBIAN_VERSIONS, v, "bin")), ...process.env.PATH.split(":")];
  const folder = folders.find((candidate) => existsSync(join(candidate, "initdb")));
  if (!folder) throw new Error("PostgreSQL is not installed: run scripts/install-deps");
  return join(folder, name);
}

/** Runs psql's steps, such as ["-f", "-"] with `input`, in one transaction that an error ends. */
export function runScript(db, steps, input) {
  execFileSync(postgresProgram("psql"), ["-Xq1", "-v", "ON_ERROR_STOP=1", ...steps, db.url], { input });
}

/** The uid and gid of an account, as options for spawn. */
export function account(name) {
  const [uid, gid] = ["-u", "-g"].map((flag) => Number(execFileSync("id", [flag, name])));
  return { uid, gid };
}

/** Each query has its own connection, so that it outlives a crash of the server. */
export function database(url) {
  async function query(text, values) {
    const client = new pg.Client(url).on("error", () => {});
    await client.connect();
    return (await client.query(text, values).finally(() => client.end())).rows;
  }
  const column = async (text, values) => (await query(text, values)).map((row) => Object.values(row)[0]);
  return { url, query, column, value: async (text, values) => (await column(text, values))[0] };
}

async function startCluster({ fsync = "off", env = {} } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "ethidx-postgres-"));
  chmodSync(folder, 0o777);
  const [data, port] = [join(folder, "data"), await freePort()];
  const options = { cwd: folder, env: { ...process.env, ...env }, ...(process.getuid() === 0 && account("postgres")) };
  const command = (name, ...args) => [postgresProgram(name), ["-D", data, ...args], options];
  const run = (...args) => promisify(execFile)(...command(...args));

  // fsync guards against losing the machine. A crash of the server alone loses nothing without it.
  const settings = `-p ${port} -k ${folder} -c listen_addresses=127.0.0.1 -c fsync=${fsync}`;
  const start = () => run("pg_ctl", "-o", settings, "-l", join(folder, "log"), "start");
  process.on("exit", () => {
    spawnSync(...command("pg_ctl", "-m", "immediate", "stop"));
    rmSync(folder, { recursive: true, force: true });
  });
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
  await run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync");
  await start();

  const named = (name) => database(`postgresql://postgres@127.0.0.1:${port}/${name}`);
  let databases = 0;
  return {
    port,
    start,
    stop: () => run("pg_ctl", "-m", "fast", "stop"),
    crash: () => run("pg_ctl", "-m", "immediate", "stop"),
    async freshDatabase() {
      const name = `test_${++databases}`;
      await named("postgres").query(`create database ${name}`);
      return named(name);
    },
  };
}

let cluster;
/** The options count at the first call only. */
export const postgres = (options) => (cluster ??= startCluster(options));
