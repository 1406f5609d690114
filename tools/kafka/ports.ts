import { randomInt } from "node:crypto";
import { createServer } from "node:net";

const given = new Set<number>();

/** A free port below the ephemeral range, where no outgoing connection can take it while its broker is down. */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < 100; attempt++) {
    const port = randomInt(20_000, 32_000);
    if (given.has(port)) continue;
    given.add(port);
    if (await canListen(port)) return port;
  }
  throw new Error("Found no free port on 127.0.0.1 between 20000 and 32000.");
}

function canListen(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer().once("error", () => resolve(false));
    server.listen(port, "127.0.0.1", () => server.close(() => resolve(true)));
  });
}
