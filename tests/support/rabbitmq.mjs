// A throwaway RabbitMQ, one for each test process. It, its epmd and its distribution port listen on loopback.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import amqp from "amqplib";
import { freePort } from "./loopback.mjs";
import { tempFolder } from "./temp-folder.mjs";
import { waitUntil } from "./wait.mjs";

// Debian's script in /usr/sbin would switch to the system's account and folders.
const SERVER = process.env.RABBITMQ_SERVER ?? "/usr/lib/rabbitmq/bin/rabbitmq-server";

// It takes seconds on an idle machine, and has taken over a minute beside compilers.
const START_PATIENCE_MS = 300_000;

export const PASSWORD = "p@ss/w:rd#1";

/** The certificate is its own authority, and names only localhost. */
function makeCertificate(folder) {
  const [certificate, key] = ["certificate.pem", "key.pem"].map((name) => join(folder.path, name));
  const subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"];
  const files = ["-keyout", key, "-out", certificate];
  execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", ...subject, ...files], {
    stdio: "ignore",
  });
  return { certificate, key };
}

async function startBroker() {
  if (!existsSync(SERVER)) throw new Error("RabbitMQ is not installed: run scripts/install-deps test");
  const folder = tempFolder();
  const [port, tlsPort, epmdPort, nodePort] = await Promise.all([1, 2, 3, 4].map(freePort));
  const { certificate, key } = makeCertificate(folder);
  const config = `[{rabbit, [
    {tcp_listeners, [{"127.0.0.1", ${port}}]},
    {ssl_listeners, [{"127.0.0.1", ${tlsPort}}]},
    {ssl_options, [{certfile, "${certificate}"}, {keyfile, "${key}"}, {verify, verify_none}]},
    {default_user, <<"ethidx">>}, {default_pass, <<"${PASSWORD}">>}]}].`;
  const env = {
    PATH: process.env.PATH,
    HOME: folder.path,
    LANG: "C.UTF-8",
    ERL_EPMD_ADDRESS: "127.0.0.1",
    ERL_EPMD_PORT: epmdPort,
    ERL_AFLAGS: "-kernel inet_dist_use_interface {127,0,0,1} -start_epmd false",
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: "+S 1:1 +SDio 2 +Q 4096 +sbwt none +sbwtdcpu none +sbwtdio none",
    RABBITMQ_NODENAME: "test@localhost",
    RABBITMQ_DIST_PORT: nodePort,
    RABBITMQ_CONF_ENV_FILE: folder.write("rabbitmq-env.conf", ""),
    RABBITMQ_CONFIG_FILE: folder.write("rabbitmq.config", config),
    RABBITMQ_ADVANCED_CONFIG_FILE: join(folder.path, "advanced.config"),
    RABBITMQ_ENABLED_PLUGINS_FILE: folder.write("enabled_plugins", "[]."),
    RABBITMQ_MNESIA_BASE: join(folder.path, "data"),
    RABBITMQ_LOG_BASE: join(folder.path, "log"),
    // With this the script becomes the server, and does not stay as its parent.
    RUNNING_UNDER_SYSTEMD: "true",
  };
  const output = join(folder.path, "output");
  const stdio = ["ignore", openSync(output, "a"), openSync(output, "a")];
  // Erlang yields its turns, and would starve in one scheduling group with busy tests.
  const launch = (program) => spawn(program, { env, cwd: folder.path, stdio, detached: true });
  const epmd = launch("epmd");
  epmd.unref();
  let server;
  process.prependListener("exit", () => [server, epmd].forEach((child) => child?.kill("SIGKILL")));
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

  const credentials = `ethidx:${encodeURIComponent(PASSWORD)}`;
  const url = `amqp://${credentials}@127.0.0.1:${port}`;
  async function connect() {
    const options = { credentials: amqp.credentials.plain("ethidx", PASSWORD), noDelay: true };
    return (await amqp.connect(`amqp://127.0.0.1:${port}`, options)).on("error", () => {});
  }
  /** Calls `work` with a confirming channel of amqplib, on a connection of its own. */
  async function withChannel(work) {
    const connection = await connect();
    try {
      return await work((await connection.createConfirmChannel()).on("error", () => {}));
    } finally {
      await connection.close();
    }
  }
  async function start() {
    server = launch(SERVER);
    server.unref();
    const answers = () => {
      if (server.exitCode !== null) throw new Error(`RabbitMQ ended with status ${server.exitCode}`);
      return withChannel(() => true).catch(() => sleep(200));
    };
    await waitUntil("RabbitMQ answers", answers, START_PATIENCE_MS).catch((error) => {
      throw new Error(`${error.message}\n${readFileSync(output, "utf8").slice(-3000)}`);
    });
  }
  async function end(signal) {
    server.ref();
    server.kill(signal);
    await once(server, "exit");
  }

  await start();
  return {
    ...{ url, port, certificate, withChannel, start },
    tlsUrl: `amqps://${credentials}@localhost:${tlsPort}`,
    stop: () => end("SIGTERM"),
    crash: () => end("SIGKILL"),
  };
}

let broker;
export const rabbitmq = () => (broker ??= startBroker());
