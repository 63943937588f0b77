/** Where the string that opens at `start` closes. */
function closingQuote(json: string, start: number): number {
  let at = start + 1;
  while (at < json.length && json[at] !== '"') at += json[at] === "\\" ? 2 : 1;
  return at;
}

/**
 * The items of a JSON array, or the keys and values of an object in turn, each as it is written.
 * JSON.parse would round the integers over 2^53.
 */
export function jsonParts(json: string): string[] {
  const parts: string[] = [];
  let [depth, start] = [0, 0];
  function endPart(end: number): void {
    const part = json.slice(start, end).trim();
    if (part) parts.push(part);
    start = end + 1;
  }
  for (let at = 0; at < json.length; at++) {
    const letter = json[at];
    if (letter === '"') at = closingQuote(json, at);
    else if ((letter === "[" || letter === "{") && ++depth === 1) start = at + 1;
    else if ((letter === "]" || letter === "}") && --depth === 0) endPart(at);
    else if ((letter === "," || letter === ":") && depth === 1) endPart(at);
  }
  return parts;
}
