import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "../api/action";
import { type Fields, submitting } from "./controls";
import { Notice } from "./states";

interface Props {
  title: string;
  verb: string;
  dangerous?: boolean;
  /** The dialog closes if this succeeds, and shows why if not. */
  submit: (fields: Fields) => Promise<void>;
  onClose: () => void;
  children: ComponentChildren;
}

export function FormDialog({ title, verb, dangerous, submit, onClose, children }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const action = useAction();
  const close = (): void => dialog.current?.close();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} class="card" aria-label={title} onClose={onClose}>
      <form class="form" onSubmit={submitting((fields) => action.run(() => submit(fields).then(close)))}>
        <h2>{title}</h2>
        {children}
        {action.error && <Notice tone="bad" title={action.error} />}
        <div class="actions">
          <button type="button" class="button" onClick={close}>
            Cancel
          </button>
          <button class={`button ${dangerous ? "danger" : "primary"}`}>{verb}</button>
        </div>
      </form>
    </dialog>
  );
}
