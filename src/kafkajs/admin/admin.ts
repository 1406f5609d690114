import { Client, type Shared } from "../client.ts";
import { clientEvents } from "../events.ts";
import { aclOperations } from "./acls.ts";
import { configOperations } from "./configs.ts";
import { groupOperations } from "./groups.ts";
import { offsetOperations } from "./offsets.ts";
import { reassignmentOperations } from "./reassignments.ts";
import { Session } from "./session.ts";
import { topicOperations } from "./topics.ts";
import type { Admin, AdminConfig } from "./types.ts";

const EVENTS = clientEvents("admin");

/** @internal A plain object whose methods need no `this`. */
export function createAdmin(shared: Shared, config: AdminConfig = {}): Admin {
  const client = new Client(shared, "admin", EVENTS, config);
  const { emitter, logger } = client;
  const session = new Session(client);
  return {
    async connect() {
      await session.call(async () => {});
      emitter.emit(EVENTS.CONNECT);
    },
    async disconnect() {
      await session.close();
      emitter.emit(EVENTS.DISCONNECT);
    },
    logger: () => logger,
    on: emitter.on as Admin["on"],
    events: EVENTS,
    ...topicOperations(session),
    ...reassignmentOperations(session),
    ...offsetOperations(session),
    ...groupOperations(session),
    ...configOperations(session),
    ...aclOperations(session),
  };
}
