// The file and line of each config key. Clients name a bad key in their errors, but do not know where it came from.
const origins = new Map<string, string>();

export function noteOrigin(key: string, place: string): void {
  origins.set(key, place);
}

/** Call this for keys that a flag sets, because the flag overrides the file. */
export function forgetOrigins(keys: Iterable<string>): void {
  for (const key of keys) origins.delete(key);
}

/** Adds the file and line to a message about a config key. The key must be the first quoted text in the message. */
export function withOrigin(message: string): string {
  const place = origins.get(/"([^"]*)"/.exec(message)?.[1] ?? "");
  return place === undefined ? message : `${message} (${place})`;
}
