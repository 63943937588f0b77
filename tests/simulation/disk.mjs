// A disk for PostgreSQL that can fill, with no need for root: see full_disk.cpp.
import { chmodSync, copyFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { BINARY } from "../support/ethidx.mjs";
import { tempFolder } from "../support/temp-folder.mjs";

const LIBRARY = "libfull_disk.so";

// The server's account may not be able to read the build folder.
const folder = tempFolder();
chmodSync(folder.path, 0o755);
copyFileSync(join(dirname(BINARY), LIBRARY), join(folder.path, LIBRARY));

export const disk = {
  env: { LD_PRELOAD: join(folder.path, LIBRARY), FULL_DISK_FLAG: join(folder.path, "full") },
  async fillUntil(promise) {
    const flag = folder.write("full", "");
    await promise.finally(() => rmSync(flag));
  },
  fillFor: (ms) => disk.fillUntil(sleep(ms)),
};
