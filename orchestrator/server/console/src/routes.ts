// Every page. A component gets the named parts of its path as properties.
import type { AnyComponent } from "preact";
import { Audit } from "./pages/audit";
import { Campaigns } from "./pages/campaigns/list";
import { Campaign } from "./pages/campaigns/one";
import { Fleet } from "./pages/fleet";
import { Host } from "./pages/host";
import { Policy } from "./pages/policy";
import { Repair } from "./pages/repair";
import { Repairs } from "./pages/repairs";
import { Run } from "./pages/run";
import { RunDiff } from "./pages/run_diff";
import { Spares } from "./pages/spares";
import { Ticket } from "./pages/ticket";
import { Tickets } from "./pages/tickets";

interface PageRoute {
  path: string;
  page: AnyComponent<never>;
}

export const PAGES: PageRoute[] = [
  { path: "/", page: Fleet },
  { path: "/hosts/:name", page: Host },
  { path: "/runs/:id", page: Run },
  { path: "/runs/:id/diff/:other", page: RunDiff },
  { path: "/repairs", page: Repairs },
  { path: "/repairs/:id", page: Repair },
  { path: "/policy", page: Policy },
  { path: "/campaigns", page: Campaigns },
  { path: "/campaigns/:id", page: Campaign },
  { path: "/tickets", page: Tickets },
  { path: "/tickets/:id", page: Ticket },
  { path: "/spares", page: Spares },
  { path: "/audit", page: Audit },
];

/** The pages in the bar, each with the paths that belong to it. */
export const SECTIONS = [
  { name: "Fleet", path: "/", has: /^\/($|hosts\/|runs\/)/ },
  { name: "Repairs", path: "/repairs", has: /^\/repairs/ },
  { name: "Policy", path: "/policy", has: /^\/policy/ },
  { name: "Campaigns", path: "/campaigns", has: /^\/campaigns/ },
  { name: "Tickets", path: "/tickets", has: /^\/tickets/ },
  { name: "Spares", path: "/spares", has: /^\/spares/ },
  { name: "Audit", path: "/audit", has: /^\/audit/ },
];
