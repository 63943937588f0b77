// node web/bundle.mjs FOLDER writes the four files that the binary serves.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { recipesIn } from "./recipes.mjs";

const web = fileURLToPath(new URL(".", import.meta.url));

/**
 * The licences of what is bundled ask to travel with every copy.
 * @param {string[]} packages
 */
const noticesOf = (...packages) =>
  packages
    .map((name) => `/*! ${name}\n\n${readFileSync(resolve(web, "node_modules", name, "LICENSE"), "utf8")}*/`)
    .join("\n");

await build({
  absWorkingDir: web,
  entryPoints: ["src/index.html", "src/icon.svg", "src/app.tsx", "src/app.css"],
  loader: { ".html": "copy", ".svg": "copy", ".woff2": "dataurl" },
  define: { RECIPES: JSON.stringify(recipesIn(readFileSync(resolve(web, "../docs/guides/recipes.md"), "utf8"))) },
  outdir: resolve(process.argv[2]),
  bundle: true,
  minify: true,
  target: "es2022",
  footer: {
    js: noticesOf("preact", "uplot"),
    css: noticesOf("uplot", "@fontsource-variable/inter", "@fontsource/jetbrains-mono"),
  },
  logLevel: "warning",
});
