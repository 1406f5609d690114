import { printable } from "../../common/text.ts";
import type { Frame } from "../wire/frame.ts";

export interface Finding {
  readonly severity: "problem" | "warning" | "note";
  readonly time: number;
  readonly title: string;
  readonly detail: string;
  /** The id of the exchange that shows the finding; see `anchorOf`. */
  readonly anchor?: string;
}

/** An id for an exchange. Unlike a reference to the frame, it does not keep the frame's bytes in memory. */
export function anchorOf({ connection, correlationId }: Frame): string {
  return `${connection}-${correlationId}`;
}

export function clientOf({ clientId }: Pick<Frame, "clientId">): string {
  return clientId ? printable(clientId) : "a client with no id";
}
