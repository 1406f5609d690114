import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** An OAuth endpoint on loopback, for one test. `answer` gives a status and a body. */
export async function tokenEndpoint(answer: (nth: number) => [status: number, body: unknown]) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const credentials = Buffer.from(request.headers.authorization.replace("Basic ", ""), "base64").toString();
    requests.push({ credentials, form: Object.fromEntries(new URLSearchParams(await text(request))) });
    const [status, body] = answer(requests.length);
    response.writeHead(status, { connection: "close" }).end(typeof body === "string" ? body : JSON.stringify(body));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${server.address().port}/token`, requests };
}
