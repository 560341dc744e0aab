// Each draws nothing for an empty name or a number of 0.
import { localTime } from "../format";

function linkTo(folder: string, prefix = "") {
  return ({ to }: { to: string | number | null | undefined }) =>
    to ? (
      <a class="name" href={`/${folder}/${encodeURIComponent(to)}`}>
        {prefix}
        {to}
      </a>
    ) : null;
}

export const HostLink = linkTo("hosts");
export const RunLink = linkTo("runs");
export const RepairLink = linkTo("repairs", "repair ");
export const TicketLink = linkTo("tickets", "ticket ");
export const CampaignLink = linkTo("campaigns", "campaign ");

/** `at` is milliseconds since 1970, or RFC 3339. */
export function Time({ at }: { at: number | string | null | undefined }) {
  const date = new Date(at ?? 0);
  return at ? (
    <time dateTime={date.toISOString()} title={date.toISOString()}>
      {localTime(date)}
    </time>
  ) : null;
}
