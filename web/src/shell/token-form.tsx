import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Field, submitting } from "../parts/controls";
import { Notice } from "../parts/states";
import { token } from "../state/token";

export function TokenForm(): JSX.Element {
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => form.current?.querySelector("input")?.focus(), []);
  return (
    <main class="gate">
      <form ref={form} class="card form" onSubmit={submitting((fields) => token.set(fields.token ?? ""))}>
        <img src="icon.svg" alt="" />
        <h1>This ethidx needs its token</h1>
        <p class="muted">
          It is the value of <code>ETHIDX_API_TOKEN</code> where ethidx runs, or of{" "}
          <code>ETHIDX_READ_TOKEN</code> for the data alone. This browser will remember it.
        </p>
        <Field
          label="Token"
          name="token"
          type="password"
          required
          pattern="[ -~]+"
          title="ASCII characters"
        />
        {token.value && <Notice tone="bad" title="That token was refused." />}
        <button class="button primary">Open the dashboard</button>
      </form>
    </main>
  );
}
