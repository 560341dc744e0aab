// A button that asks in a dialog, and then changes something.
import type { ComponentChildren } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import { type ApiError, type Client, toApiError } from "../api/client";
import { type Role, useHasRole, useSession } from "../session";
import { Notice, Trouble } from "./loaded";

/** A field's text, trimmed; empty for a box that is not ticked. */
export type Filled = (name: string) => string;

const NO_ANSWER = "No answer came, so this may or may not have been done.";

interface Props {
  /** Of both the button and the dialog's own. */
  label: string;
  title: string;
  needs: Role;
  look?: "primary" | "danger";
  /** Why it cannot be done now, which greys the button. Pressing it then says this. */
  obstacle?: string;
  /** Returns what to tell the user. What it throws shows in the dialog, which stays open. */
  run: (client: Client, filled: Filled, form: FormData) => Promise<string>;
  /** Drawn only while the dialog is open. */
  children?: ComponentChildren;
}

function Dialog({ label, title, look, run, children, onClose }: Props & { onClose: () => void }) {
  const { client, pulse, announce } = useSession();
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  const [isBusy, setBusy] = useState(false);
  const [error, setError] = useState<ApiError>();
  useEffect(() => dialog.current?.showModal(), []);

  async function submit(event: SubmitEvent) {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    setBusy(true);
    try {
      announce(await run(client, (name) => String(form.get(name) ?? "").trim(), form));
      dialog.current?.close();
    } catch (thrown) {
      const failure = toApiError(thrown);
      setError(failure);
      // The dialog may be gone by now, or go with its subject at the next refresh.
      announce(failure.status === 0 ? NO_ANSWER : `Not done: ${failure.message}`);
    }
    setBusy(false);
    pulse.beat();
  }

  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <form onSubmit={submit}>
        <h2 id={id}>{title}</h2>
        {children}
        {error?.status === 0 ? (
          <Notice tone="bad">{NO_ANSWER}</Notice>
        ) : (
          error && <Trouble error={error} />
        )}
        <div class="actions">
          <button type="button" onClick={() => dialog.current?.close()}>
            Back
          </button>
          <button type="submit" class={look ?? "primary"} disabled={isBusy}>
            {label}
          </button>
        </div>
      </form>
    </dialog>
  );
}

export function Action(props: Props) {
  const { announce } = useSession();
  const [isOpen, setOpen] = useState(false);
  const obstacle = useHasRole(props.needs) ? props.obstacle : `This takes the role ${props.needs}`;
  return (
    <>
      <button
        type="button"
        class={props.look}
        aria-disabled={obstacle !== undefined}
        title={obstacle}
        onClick={() => (obstacle ? announce(`${obstacle}.`) : setOpen(true))}
      >
        {props.label}
      </button>
      {isOpen && <Dialog {...props} onClose={() => setOpen(false)} />}
    </>
  );
}
