import { useState } from "preact/hooks";
import { ApiError, Client, toApiError } from "../api/client";
import { Field } from "../components/fields";
import { Notice, Trouble } from "../components/loaded";
import { useTitle } from "../components/page";

export function SignIn(props: { notice: string; onSignIn: (secret: string) => void }) {
  useTitle("Sign in");
  const [error, setError] = useState<ApiError>();

  async function submit(event: SubmitEvent) {
    event.preventDefault();
    const secret = String(new FormData(event.currentTarget as HTMLFormElement).get("token")).trim();
    try {
      if (!/^[!-~]+$/.test(secret)) {
        throw new ApiError(401, "a token is one word, which begins with rq_");
      }
      await new Client(secret).get("/v1/whoami", {});
      props.onSignIn(secret);
    } catch (thrown) {
      setError(toApiError(thrown));
    }
  }

  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <h1 class="brand">
          <img src="/assets/icon.svg" alt="" width="28" height="28" /> requal
        </h1>
        {error ? (
          <Trouble error={error} />
        ) : (
          props.notice && <Notice tone="warn">{props.notice}</Notice>
        )}
        <Field
          name="token"
          label="Token"
          type="password"
          autocomplete="current-password"
          required
          autofocus
        />
        <button type="submit" class="primary">
          Sign in
        </button>
        <p class="faint">
          An admin makes one with <code>requal token create NAME --role operator</code>
        </p>
      </form>
    </main>
  );
}
