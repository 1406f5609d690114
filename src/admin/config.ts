import { type ClientConfig, type ClientSettings, clientSettings } from "../common/config/client-config.ts";
import { resolveSettings } from "../common/config/settings.ts";

/** Kafka's own property names. An `AdminClient` has the settings that every client has, and no others. */
export interface AdminConfig extends ClientConfig {}

let clientsMade = 0;

export function resolveAdminSettings(config: object): ClientSettings {
  const settings = resolveSettings(clientSettings, config);
  return { ...settings, "client.id": settings["client.id"] || `adminclient-${++clientsMade}` };
}
