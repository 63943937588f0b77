// Listens as systemd does. Node has no datagram sockets in the file system, hence socat.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { tempFolder } from "./temp-folder.mjs";
import { waitUntil } from "./wait.mjs";

const MESSAGE_START = /(?=(?:READY|RELOADING|STOPPING|STATUS|WATCHDOG)=)/;

/** `env` makes a process report here. It ends with the test `t`. */
export async function listenForNotify(t, { watchdogSeconds = 3 } = {}) {
  const path = join(tempFolder().path, "notify");
  const socat = spawn("socat", ["-u", `UNIX-RECV:${path}`, "STDOUT"]);
  t.after(() => socat.kill());
  let text = "";
  socat.stdout.setEncoding("utf8").on("data", (more) => (text += more));
  await waitUntil("socat listens", () => existsSync(path));

  const messages = () => text.split(MESSAGE_START).filter(Boolean);
  let heard = 0;
  return {
    env: { NOTIFY_SOCKET: path, WATCHDOG_USEC: String(watchdogSeconds * 1e6) },
    messages,
    /** The messages after the one that `next` last found. */
    unheard: () => messages().slice(heard),
    /** Waits for one that matches among those. */
    async next(pattern) {
      const find = () => messages().findIndex((message, at) => at >= heard && pattern.test(message)) + 1;
      heard = await waitUntil(`the message ${pattern}`, find).catch((error) => {
        throw new Error(`${error.message}; got ${messages().slice(-20).join(", ")}`);
      });
    },
  };
}
