// The catalog's faults by action and family, each with a box.
import { useId, useState } from "preact/hooks";
import { Badge } from "../components/badge";
import { Empty } from "../components/loaded";
import { count, counted } from "../format";
import { LOSES, type Remedy } from "../repairs/types";
import type { Fault } from "./draft";

const ACTIONS: Remedy[] = ["withdraw", "reboot", "reprovision", "migrate", "none"];

interface Ticks {
  isTicked: (fault: Fault) => boolean;
  tick: (faults: Fault[], isOn: boolean) => void;
}
type Props = Ticks & { faults: Fault[]; isSearched: boolean };

export function nameOf(fault: string): string {
  return fault.replace(/^xid-/, "Xid ").replace(/^sxid-/, "SXid ");
}

function familyOf({ family, needs_its_line }: Fault): string {
  if (family === "other") {
    return "Other faults";
  }
  const name = family === "xid" ? "Xids" : "SXids";
  const word = family === "xid" ? "asks for a reset" : "says Fatal";
  return needs_its_line ? `${name}, only where the log line ${word}` : name;
}

// A number must be the whole code, or 79 would find 179 too.
function matches(fault: Fault, search: string): boolean {
  const text = `${fault.name} ${fault.mnemonic} ${fault.text} ${fault.severity}`.toLowerCase();
  return search
    .toLowerCase()
    .split(/[\s,-]+/)
    .every((word) => (/^\d+$/.test(word) ? Number(word) === fault.code : text.includes(word)));
}

function GroupBox({ label, faults, isTicked, tick }: Props & { label: string }) {
  const ticked = faults.filter(isTicked).length;
  return (
    <input
      type="checkbox"
      aria-label={label}
      checked={ticked === faults.length}
      indeterminate={ticked > 0 && ticked < faults.length}
      onChange={() => tick(faults, ticked < faults.length)}
    />
  );
}

function Tally({ faults, isTicked }: Props) {
  return (
    <span class="tally">
      {faults[0]?.action === "none"
        ? counted(faults.length, "fault")
        : `${count(faults.filter(isTicked).length)} of ${count(faults.length)} automatic`}
    </span>
  );
}

function remarksOn(fault: Fault, isTicked: boolean): string[] {
  const isAsSaved = isTicked === fault.is_automatic;
  const remarks = [
    !isTicked && fault.automatic_on.length > 0 && `Automatic on ${fault.automatic_on.join(", ")}.`,
    isAsSaved &&
      !["none", "withdraw", fault.action].includes(fault.up_to) &&
      `The policy consents ${isTicked || fault.action === "none" ? "" : "only "}up to ${fault.up_to}.`,
    fault.is_secondary && "It yields to any other fault of its part as the root cause.",
    fault.follows.length > 0 && `It joins the alert of ${fault.follows.map(nameOf).join(", ")}.`,
  ];
  return remarks.filter((it) => it !== false);
}

function FaultRow({ fault, isTicked, tick }: Ticks & { fault: Fault }) {
  const id = useId();
  const isOn = isTicked(fault);
  return (
    <li>
      {fault.action === "none" ? (
        <b class="fault-name">{nameOf(fault.name)}</b>
      ) : (
        <label class="tick fault-name">
          <input
            type="checkbox"
            checked={isOn}
            aria-describedby={id}
            onChange={() => tick([fault], !isOn)}
          />
          <b>{nameOf(fault.name)}</b>
        </label>
      )}
      <div id={id}>
        {fault.text}{" "}
        <small>
          {fault.mnemonic && <code>{fault.mnemonic}</code>} {remarksOn(fault, isOn).join(" ")}
        </small>
      </div>
      <span class="marks">
        <Badge is={fault.severity} />
        {isOn !== fault.is_automatic && <Badge is="unsaved" tone="busy" />}
      </span>
    </li>
  );
}

function Family(props: Props & { name: string; action: Remedy }) {
  const [wish, setWish] = useState({ isOpen: false, isSearched: false });
  const { isSearched } = props;
  const isOpen = wish.isSearched === isSearched ? wish.isOpen : isSearched;
  return (
    <div class="family">
      <div class="group-line">
        {props.action !== "none" && (
          <GroupBox {...props} label={`${props.action}: ${props.name}`} />
        )}
        <button
          type="button"
          class="expander"
          aria-expanded={isOpen}
          onClick={() => setWish({ isOpen: !isOpen, isSearched })}
        >
          {props.name}
        </button>
        <Tally {...props} />
      </div>
      {isOpen && (
        <ul class="faults">
          {props.faults.map((it) => (
            <FaultRow key={it.name} {...props} fault={it} />
          ))}
        </ul>
      )}
    </div>
  );
}

function Group(props: Props & { action: Remedy }) {
  const { action, faults } = props;
  return (
    <div class="action-group">
      <div class="group-line">
        {action !== "none" && (
          <GroupBox {...props} label={`${action}: all${props.isSearched ? " that match" : ""}`} />
        )}
        <h3 class="remedy">{action === "none" ? "No repair" : action}</h3>
        <small>
          {action === "none"
            ? "only shown as alerts"
            : action === "withdraw"
              ? "only cordons the node"
              : `loses ${LOSES[action]}`}
        </small>
        <Tally {...props} />
      </div>
      {[...new Set(faults.map(familyOf))].map((name) => (
        <Family
          key={name}
          {...props}
          name={name}
          faults={faults.filter((it) => familyOf(it) === name)}
        />
      ))}
    </div>
  );
}

export function FaultChecklist(props: Ticks & { faults: Fault[]; search: string }) {
  const found = props.faults.filter((it) => matches(it, props.search));
  return found.length === 0 ? (
    <Empty>No fault matches.</Empty>
  ) : (
    <div>
      {ACTIONS.filter((action) => found.some((it) => it.action === action)).map((action) => (
        <Group
          key={action}
          {...props}
          action={action}
          isSearched={props.search !== ""}
          faults={found.filter((it) => it.action === action)}
        />
      ))}
    </div>
  );
}
