import type { JSX } from "preact";
import type { ApiError } from "../../api/client";
import { Notice } from "../../parts/states";
import { token } from "../../state/token";
import { unmasked } from "../../text/words";
import { EXAMPLES } from "./recipes";

/** The server puts commands between backticks. */
const withCommands = (message: string): (string | JSX.Element)[] =>
  message.split("`").map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));

const NoReader = ({ message }: { message: string }): JSX.Element => (
  <section class="card no-reader" aria-label="Setting up SQL">
    <Notice tone="warn" title="SQL is not set up on this server.">
      {withCommands(message)}.
    </Notice>
    <ol>
      <li>
        Where ethidx runs, make a login that only reads: <code>ethidx reader web</code>
      </li>
      <li>
        Start ethidx again with the URL that it prints: <code>ethidx serve --reader-db URL</code>
      </li>
      <li>Run the query again.</li>
    </ol>
  </section>
);

export function Failure({ error: { code, message }, sql }: { error: ApiError; sql: string }): JSX.Element {
  if (code === "no_reader") return <NoReader message={message} />;
  if (code === "unauthorized") {
    return (
      <Notice tone="bad" title="The token is no longer accepted.">
        <button class="text-button" onClick={() => token.set("")}>
          Sign in again
        </button>
      </Notice>
    );
  }
  const example = message.includes("does not exist") && EXAMPLES.find((recipe) => recipe.sql === sql);
  return (
    <Notice tone="bad" title="The query failed:">
      {unmasked(message)}
      {example && (
        <small>
          This example reads what its own run stores. See “{example.title}” in docs/guides/recipes.md for the
          command.
        </small>
      )}
    </Notice>
  );
}
