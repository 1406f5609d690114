// Clients and readers complain of a key, and know nothing of the file that it came from.
const origins = new Map<string, string>();

export function noteOrigin(key: string, place: string): void {
  origins.set(key, place);
}

/** For keys that a flag sets, since that overrides the file. */
export function forgetOrigins(keys: Iterable<string>): void {
  for (const key of keys) origins.delete(key);
}

/** Adds the file and line to a message that is about a property, which is then the first thing that it quotes. */
export function withOrigin(message: string): string {
  const place = origins.get(/"([^"]*)"/.exec(message)?.[1] ?? "");
  return place === undefined ? message : `${message} (${place})`;
}
