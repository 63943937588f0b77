// Finds the dashboard's examples in docs/guides/recipes.md, so that they are written once.

/**
 * Each block of SQL, named after the heading above it. Any further block under one heading gets a number.
 * @param {string} markdown
 * @returns {{ title: string, sql: string }[]}
 */
export function recipesIn(markdown) {
  const recipes = [];
  let [heading, blocks] = ["", 0];
  // Blocks of other languages are matched too, or a comment in a shell script would pass for a heading.
  for (const [, title, language, code] of markdown.matchAll(/^#+ (.+)$|^```(\w*)\r?\n([^]*?)^```/gm)) {
    if (title) [heading, blocks] = [title.trim(), 0];
    if (language !== "sql") continue;
    blocks += 1;
    recipes.push({ title: blocks > 1 ? `${heading} (${blocks})` : heading, sql: code.trim() });
  }
  if (recipes.length === 0)
    throw new Error("docs/guides/recipes.md has no block of SQL for the dashboard's examples");
  return recipes;
}
