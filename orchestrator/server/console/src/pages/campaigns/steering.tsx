import { useLive } from "../../api/live";
import { Action } from "../../components/action";
import { Badge } from "../../components/badge";
import { Field } from "../../components/fields";
import { Loaded } from "../../components/loaded";
import { Table } from "../../components/table";
import type { CampaignView } from "./summary";

const SHOWN_RESTORATIONS = 10;

const VERBS = [
  {
    verb: "pause",
    label: "Pause",
    from: ["running"],
    does: "No more runs start. Those under way go on to their verdict.",
  },
  {
    verb: "resume",
    label: "Resume",
    from: ["paused"],
    does: "It goes on, and any tickets that its breaker withheld are sent.",
  },
  {
    verb: "cancel",
    label: "Cancel",
    from: ["running", "paused"],
    does: "Its runs are aborted. Its results stand, and any withheld tickets are sent.",
  },
  {
    verb: "void",
    label: "Void",
    from: ["running", "paused", "cancelling", "finished", "cancelled"],
    does: "It ends, its tickets are voided, and each host gets back the state that it had.",
  },
] as const;

function Restorations({ id }: { id: number }) {
  const live = useLive("/v1/campaigns/{id}/restorations", { id, limit: SHOWN_RESTORATIONS });
  return (
    <Loaded from={live}>
      {({ restorations, next }) => (
        <>
          <Table
            label="What voiding does"
            rows={restorations}
            empty="No host would change."
            columns={{
              Host: (it) => it.host,
              Now: (it) => <Badge is={it.from} />,
              Then: (it) => <Badge is={it.to} />,
              Voids: (it) => it.voided_ticket && `ticket ${it.voided_ticket}`,
            }}
          />
          {next && <p class="faint">There may be more.</p>}
        </>
      )}
    </Loaded>
  );
}

export function Steering({ campaign: { id, state, breaker_is_open } }: { campaign: CampaignView }) {
  return (
    <>
      {VERBS.filter(({ from }) => from.some((it) => it === state)).map(({ verb, label, does }) => (
        <Action
          key={verb}
          label={label}
          title={`${label} campaign ${id}`}
          needs={verb === "void" || (breaker_is_open && verb !== "pause") ? "approver" : "operator"}
          look={verb === "void" ? "danger" : undefined}
          run={async (client, filled) => {
            const now = await client.post(
              `/v1/campaigns/{id}/${verb}`,
              { id },
              { reason: filled("reason") },
            );
            return `Campaign ${id} is ${now.state}.`;
          }}
        >
          <p>{does}</p>
          {verb === "void" && <Restorations id={id} />}
          <Field name="reason" label="Reason" hint="for the audit log" />
        </Action>
      ))}
    </>
  );
}
