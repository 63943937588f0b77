import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

const folders = [];
process.on("exit", () => folders.forEach((folder) => rmSync(folder, { recursive: true, force: true })));

/** A folder of mode 0700 that lasts until the test process ends. */
export function tempFolder() {
  const path = mkdtempSync(join(tmpdir(), "ethidx-test-"));
  folders.push(path);
  return {
    path,
    /** Returns the file's path. */
    write(name, content) {
      mkdirSync(dirname(join(path, name)), { recursive: true });
      writeFileSync(join(path, name), content);
      return join(path, name);
    },
  };
}
