import { render } from "preact";
import { useCallback, useEffect, useMemo, useState } from "preact/hooks";
import { LocationProvider } from "preact-iso/router";
import { type ApiError, Client, toApiError } from "./api/client";
import { Trouble } from "./components/loaded";
import { SignIn } from "./pages/sign_in";
import { useSecret } from "./secret";
import type { Token } from "./session";
import { Shell } from "./shell";
import { applyTheme, savedTheme } from "./theme";

const RETRY_MS = 2000;

function SignedIn({ secret, signOut }: { secret: string; signOut: (why?: string) => void }) {
  const client = useMemo(
    () => new Client(secret, () => signOut("The token is no longer accepted. Sign in again.")),
    [secret, signOut],
  );
  const [token, setToken] = useState<Token>();
  const [error, setError] = useState<ApiError>();
  useEffect(() => {
    const ask = () => client.get("/v1/whoami", {}).then(setToken, (it) => setError(toApiError(it)));
    const timer = setTimeout(ask, error ? RETRY_MS : 0);
    return () => clearTimeout(timer);
  }, [client, error]);

  if (!token) {
    return (
      <main class="sign-in">
        {error ? <Trouble error={error} /> : <p class="loading">Loading…</p>}
      </main>
    );
  }
  return (
    <LocationProvider scope={/^\/(?!assets\/|openapi\.json)/}>
      <Shell token={token} client={client} signOut={() => signOut()} />
    </LocationProvider>
  );
}

function Console() {
  const [secret, setSecret] = useSecret();
  const [whySignedOut, setWhySignedOut] = useState("");
  const signOut = useCallback(
    (why = "") => {
      setWhySignedOut(why);
      setSecret("");
    },
    [setSecret],
  );
  return secret ? (
    <SignedIn key={secret} secret={secret} signOut={signOut} />
  ) : (
    <SignIn notice={whySignedOut} onSignIn={setSecret} />
  );
}

applyTheme(savedTheme());
render(<Console />, document.body);
