import type { Address } from "../../common/transport.ts";
import type { Api } from "../../protocol/api.ts";
import type { Client } from "../model/groups/member.ts";
import type { Watchers } from "../model/watchers.ts";

/** A decoded request, and where it has arrived. */
export interface Request {
  readonly api: Api;
  readonly version: number;
  readonly body: unknown;
  readonly brokerId: number;
  readonly client: Client;
  /** Told when its connection ends. */
  readonly disconnected?: Watchers;
  /** Where this client reaches a broker. */
  addressOf(brokerId: number): Address;
}
