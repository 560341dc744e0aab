import { useState } from "preact/hooks";
import { type ApiError, toApiError } from "../../api/client";
import type { Answer } from "../../api/types";
import { Action } from "../../components/action";
import { Choice, Field } from "../../components/fields";
import { Notice, Trouble } from "../../components/loaded";
import { count, counted } from "../../format";
import { useSession } from "../../session";

function specIn(form: FormData) {
  const text = (name: string) => String(form.get(name) ?? "").trim();
  const number = (name: string) => (text(name) ? Number(text(name)) : undefined);
  return {
    pool: text("pool"),
    rack: text("rack"),
    hosts: text("hosts"),
    plan: text("plan"),
    per_pool: number("per_pool"),
    per_rack: number("per_rack"),
    reserve: number("reserve"),
  };
}

type Preview = Answer<"/v1/campaign-previews", "post">;

function Terms() {
  const { client } = useSession();
  const [found, setFound] = useState<{ preview?: Preview; error?: ApiError }>({});
  const look = (form: HTMLFormElement | null) =>
    client.post("/v1/campaign-previews", {}, specIn(new FormData(form ?? undefined))).then(
      (preview) => setFound({ preview }),
      (error) => setFound({ error: toApiError(error) }),
    );
  const { preview, error } = found;
  return (
    <fieldset class="terms" onInput={() => setFound({})}>
      <p>It validates the idle hosts that meet all that you give.</p>
      <div class="fields">
        <Field name="pool" label="Pool" />
        <Field name="rack" label="Rack" />
      </div>
      <Field name="hosts" label="Hosts" hint="such as gpu[001-128]" />
      <Choice
        name="plan"
        label="Plan"
        options={["", "quick", "revalidate", "thorough", "burn-in", "acceptance"].map((it) => [
          it,
          it || "each pool's own",
        ])}
      />
      <div class="fields">
        <Field name="per_pool" label="At once in a pool" type="number" min={1} placeholder="16" />
        <Field name="per_rack" label="At once in a rack" type="number" min={1} placeholder="4" />
        <Field name="reserve" label="Kept idle in a pool" type="number" min={0} placeholder="1" />
      </div>
      <button type="button" onClick={(event) => look(event.currentTarget.form)}>
        See who is in scope
      </button>
      <div aria-live="polite">
        {error && <Trouble error={error} />}
        {preview && (
          <Notice tone="idle">
            {preview.is_cut_short && "At least "}
            {counted(preview.size, "host")} in scope.
            {Object.entries(preview.not_idle).map(
              ([why, hosts]) => ` ${count(hosts)} must wait: ${why}.`,
            )}
            {preview.first.length > 0 && ` First: ${preview.first.join(", ")}.`}
          </Notice>
        )}
      </div>
    </fieldset>
  );
}

export function StartCampaign() {
  return (
    <Action
      label="Start a campaign"
      title="Start a campaign"
      needs="operator"
      look="primary"
      run={async (client, _, form) =>
        `Campaign ${(await client.post("/v1/campaigns", {}, specIn(form))).id} has begun.`
      }
    >
      <Terms />
    </Action>
  );
}
