import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Client } from "./api/client";
import type { Pulse } from "./api/pulse";
import type { Answer } from "./api/types";

const ROLES = ["viewer", "operator", "approver", "admin"] as const;
export type Role = (typeof ROLES)[number];
export type Token = Answer<"/v1/whoami">;

export interface Session {
  token: Token;
  client: Client;
  pulse: Pulse;
  /** Says that something was done, to screen readers too. */
  announce: (words: string) => void;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) {
    throw new Error("nobody is signed in");
  }
  return session;
}

/** Only for what to offer: the server decides. */
export function useHasRole(least: Role): boolean {
  return ROLES.indexOf(useSession().token.role as Role) >= ROLES.indexOf(least);
}
