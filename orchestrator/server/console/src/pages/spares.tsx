import { useLive } from "../api/live";
import type { Answer } from "../api/types";
import { Action } from "../components/action";
import { Badge } from "../components/badge";
import { Choice, Field } from "../components/fields";
import { Filters, TextFilter } from "../components/filters";
import { Time } from "../components/links";
import { Loaded } from "../components/loaded";
import { Page, Section } from "../components/page";
import { Pager, Table } from "../components/table";
import { useQuery } from "../query";

type Spare = Answer<"/v1/parts/{name}">;

function AddSpare() {
  const names = ["serial", "kind", "model", "vendor", "location"];
  return (
    <Action
      label="Add a spare"
      title="Put a part among the spares"
      needs="operator"
      run={async (client, filled) => {
        const body = Object.fromEntries(names.map((name) => [name, filled(name)]));
        return `${(await client.post("/v1/spares", {}, body)).serial} is a spare.`;
      }}
    >
      <div class="fields">
        <Field name="serial" label="Serial" required />
        <Field name="kind" label="Kind" hint="gpu, hca, drive, psu…" />
      </div>
      <div class="fields">
        <Field name="model" label="Model" />
        <Field name="vendor" label="Vendor" />
      </div>
      <Field name="location" label="Where it is kept" />
    </Action>
  );
}

function SetMinimum() {
  return (
    <Action
      label="Set a minimum"
      title="Set how many spares to keep"
      needs="operator"
      run={async (client, filled) => {
        const minimum = Number(filled("minimum"));
        await client.post(
          "/v1/stock/minimums",
          {},
          { kind: filled("kind"), model: filled("model"), minimum },
        );
        return minimum > 0 ? "The minimum is set." : "The minimum is removed.";
      }}
    >
      <Field name="kind" label="Kind" required />
      <Field name="model" label="Model" hint="empty for any" />
      <Field name="minimum" label="Minimum" hint="0 removes it" type="number" min={0} required />
    </Action>
  );
}

function Handling({ spare: { serial: name } }: { spare: Spare }) {
  return (
    <>
      <Action
        label="Record a test"
        title={`Record a bench test of ${name}`}
        needs="operator"
        run={async (client, filled) => {
          const body = { result: filled("result"), note: filled("note") };
          await client.post("/v1/spares/{name}/test", { name }, body);
          return `The test of ${name} is recorded.`;
        }}
      >
        <Choice
          name="result"
          label="Result"
          options={[
            ["pass", "passed"],
            ["fail", "failed"],
          ]}
        />
        <Field name="note" label="Note" />
      </Action>
      <Action
        label="Use"
        title={`Say that ${name} has gone into a host`}
        needs="operator"
        run={async (client, filled) => {
          const body = { host: filled("host"), position: filled("position") };
          return `${name} is in ${(await client.post("/v1/spares/{name}/use", { name }, body)).host}.`;
        }}
      >
        <Field name="host" label="Host" required />
        <Field name="position" label="Position" hint="the part that was there is swapped out" />
      </Action>
    </>
  );
}

function Stock() {
  return (
    <Section title="Stock" actions={<SetMinimum />}>
      <Loaded from={useLive("/v1/stock", {})}>
        {({ stock }) => (
          <Table
            label="Stock"
            rows={[...stock].sort((one, other) => Number(other.is_low) - Number(one.is_low))}
            empty="There is no spare, and no minimum is set."
            columns={{
              Kind: (it) => it.kind,
              Model: (it) => it.model || <span class="faint">any</span>,
              Level: (it) =>
                it.minimum > 0 &&
                (it.is_low ? <Badge is="low" /> : <Badge is="enough" tone="good" />),
              "Ready #": (it) => it.ready,
              "Untested #": (it) => it.untested,
              "Minimum #": (it) => it.minimum || "–",
            }}
          />
        )}
      </Loaded>
    </Section>
  );
}

export function Spares() {
  const query = useQuery();
  const kind = query.get("kind").trim();
  const list = useLive("/v1/spares", { kind, after: query.get("after") }, { keepsOld: true });
  return (
    <Page title="Spares" actions={<AddSpare />}>
      <Stock />
      <Section
        title="By serial"
        actions={
          <Filters>
            <TextFilter name="kind" label="Kind" hint="gpu, psu…" />
          </Filters>
        }
      >
        <Loaded from={list}>
          {({ spares, next }) => (
            <>
              <Table
                label="Spares"
                rows={spares}
                keyOf={(it) => it.serial}
                empty={kind ? "There is no spare of that kind." : "There is no spare."}
                columns={{
                  Serial: (it) => <span class="name">{it.serial}</span>,
                  Kind: (it) => it.kind,
                  Model: (it) => [it.vendor, it.model || it.reported_model].join(" "),
                  "Kept at": (it) => it.location,
                  Standing: (it) => (
                    <span class="list">
                      <Badge
                        is={it.trust !== "sound" ? "faulty" : it.passed_ms ? "passed" : "untested"}
                      />
                      {it.trust !== "sound" ? it.fault : <Time at={it.passed_ms} />}
                      {it.emulated && <Badge is="emulated" />}
                    </span>
                  ),
                  Actions: (it) => <Handling spare={it} />,
                }}
              />
              <Pager next={next} />
            </>
          )}
        </Loaded>
      </Section>
    </Page>
  );
}
