import { useLive } from "../api/live";
import { Badge } from "../components/badge";
import { Field } from "../components/fields";
import { Filters, TextFilter } from "../components/filters";
import { Empty, Loaded } from "../components/loaded";
import { Page, Section } from "../components/page";
import { Table } from "../components/table";
import { counted } from "../format";
import { FaultChecklist, nameOf } from "../policy/checklist";
import {
  type Checklist,
  type Draft,
  editOf,
  type Fault,
  MINUTE_MS,
  type Settings,
  useDraft,
  withoutRetyped,
  withoutUndone,
} from "../policy/draft";
import { Cautions, HandOvers, Replay, usePreview } from "../policy/preview";
import { SavePolicy } from "../policy/save";
import { useQuery } from "../query";
import { useHasRole } from "../session";

function ModeAndWait(props: {
  policy: Settings;
  draft: Draft;
  change: (part: Draft) => void;
  onLeave: () => void;
}) {
  const { policy, draft, change, onLeave } = props;
  const neverInterrupts = draft.neverInterrupts ?? policy.never_interrupts;
  return (
    <div class="settings">
      <label class="tick">
        <input
          type="checkbox"
          checked={(draft.mode ?? policy.mode) === "shadow"}
          onChange={(event) => change({ mode: event.currentTarget.checked ? "shadow" : "active" })}
        />
        Shadow mode: decide, and do nothing, even if a person approves
      </label>
      <label class="tick">
        <input
          type="checkbox"
          checked={neverInterrupts}
          onChange={() => change({ neverInterrupts: !neverInterrupts })}
        />
        Never interrupt jobs: wait until the node is idle
      </label>
      <div class="fields">
        <Field
          name="wait"
          label="Wait for idle"
          hint="minutes, at most 1,440"
          type="number"
          min={0}
          step="any"
          disabled={neverInterrupts}
          value={draft.waitMinutes ?? policy.wait_ms / MINUTE_MS}
          onBlur={onLeave}
          onInput={(event) => change({ waitMinutes: event.currentTarget.value })}
        />
        <Field
          name="checkpoint"
          label="Jobs checkpoint every"
          hint="minutes; 0 if unknown"
          type="number"
          min={0}
          step="any"
          value={draft.checkpointMinutes ?? policy.checkpoint_ms / MINUTE_MS}
          onBlur={onLeave}
          onInput={(event) => change({ checkpointMinutes: event.currentTarget.value })}
        />
      </div>
    </div>
  );
}

function InEffect({ policy, text }: Checklist["in_effect"]) {
  return (
    <Section title="In effect now">
      <Table
        label="Entries of the policy"
        rows={policy.automatic}
        empty="Every repair waits for a person."
        columns={{
          "Automatic for": ({ faults, detectors }) =>
            [...faults.map(nameOf), ...detectors.map((it) => `requests of ${it}`)].join(", ") ||
            "every fault",
          "On nodes": (it) => <span class="name">{it.nodes.join(", ") || "all"}</span>,
          "Up to": (it) => it.up_to,
        }}
      />
      <p>
        <small>
          Node patterns, detectors and all other keys are kept as they are. To change those, use{" "}
          <code>requal policy set</code>.
        </small>
      </p>
      {text && (
        <details>
          <summary>Its text</summary>
          <pre>{text}</pre>
        </details>
      )}
    </Section>
  );
}

function Editor({ checklist }: { checklist: Checklist }) {
  const { cluster, revision, policy } = checklist.in_effect;
  const [draft, setDraft] = useDraft(cluster);
  const change = (part: Draft) => setDraft(withoutUndone({ ...draft, ...part }, checklist));
  const { edit, changes } = editOf(draft, checklist);
  const preview = usePreview(cluster, edit, revision);
  const tick = (faults: Fault[], isOn: boolean) => {
    const ticks = Object.fromEntries(faults.map((it) => [it.name, isOn]));
    change({ automatic: { ...draft.automatic, ...ticks } });
  };
  return (
    <div class="policy">
      <Section
        title="Repair with no person"
        actions={
          <Filters>
            <TextFilter name="q" label="Search" hint="Xid 79, ECC, rail" />
          </Filters>
        }
      >
        <p class="faint">
          A ticked fault's repair goes ahead by itself on every node, within the guards. Faults that
          come together make one alert, which goes by its root cause.
        </p>
        <FaultChecklist
          faults={checklist.faults}
          search={useQuery().get("q").trim()}
          isTicked={(it) => draft.automatic?.[it.name] ?? it.is_automatic}
          tick={tick}
        />
      </Section>
      <div class="beside">
        <Section title="Mode and wait">
          <ModeAndWait
            policy={policy}
            draft={draft}
            change={change}
            onLeave={() => setDraft(withoutRetyped(draft, checklist))}
          />
        </Section>
        <Section
          title="Preview"
          mark={changes > 0 && <Badge is={counted(changes, "unsaved change")} tone="busy" />}
          actions={
            <>
              <button type="button" disabled={changes === 0} onClick={() => setDraft({})}>
                Discard
              </button>
              <SavePolicy
                cluster={cluster}
                revision={revision}
                preview={changes > 0 && preview.isCurrent ? preview.data : undefined}
                onSaved={() => setDraft({})}
              />
            </>
          }
        >
          {!useHasRole("admin") && <p class="faint">You can try changes. Only an admin saves.</p>}
          <div aria-busy={!preview.isCurrent} class={preview.isCurrent ? undefined : "loading"}>
            <Loaded from={preview}>
              {(it) => (
                <div class="previewed">
                  <Cautions of={it} />
                  <HandOvers of={it.comparison} />
                  <Replay of={it} isChanged={changes > 0} />
                </div>
              )}
            </Loaded>
          </div>
        </Section>
        <InEffect {...checklist.in_effect} />
      </div>
    </div>
  );
}

function PolicyOf({ cluster }: { cluster: string }) {
  const checklist = useLive("/v1/clusters/{cluster}/policy/checklist", { cluster });
  return <Loaded from={checklist}>{(it) => <Editor checklist={it} />}</Loaded>;
}

export function Policy() {
  const query = useQuery();
  const all = useLive("/v1/clusters", {});
  const clusters = all.data?.clusters ?? [];
  const cluster = query.get("cluster") || clusters[0]?.name;
  const isShadow = clusters.find((it) => it.name === cluster)?.mode === "shadow";
  return (
    <Page
      title="Policy"
      mark={isShadow && <Badge is="shadow mode" tone="warn" />}
      actions={
        <Filters>
          <label>
            Cluster
            <select
              value={cluster}
              onChange={(event) => query.set({ cluster: event.currentTarget.value })}
            >
              {clusters.map(({ name }) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          </label>
        </Filters>
      }
    >
      {cluster ? (
        <PolicyOf key={cluster} cluster={cluster} />
      ) : (
        <Loaded from={all}>{() => <Empty>The server has no cluster.</Empty>}</Loaded>
      )}
    </Page>
  );
}
