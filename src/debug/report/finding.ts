import { printable } from "../../common/text.ts";
import type { Frame } from "../wire/frame.ts";

export interface Finding {
  readonly severity: "problem" | "warning" | "note";
  readonly time: number;
  readonly title: string;
  readonly detail: string;
  /** The exchange that shows it, as `anchorOf` names it. */
  readonly anchor?: string;
}

/** Names an exchange without keeping its bytes alive. */
export function anchorOf({ connection, correlationId }: Frame): string {
  return `${connection}-${correlationId}`;
}

export function clientOf({ clientId }: Pick<Frame, "clientId">): string {
  return clientId ? printable(clientId) : "a client with no id";
}
