import type { Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { hasCode } from "../../common/errors.ts";
import { checkFields } from "../../common/fields.ts";
import { formatAddress } from "../../common/transport.ts";
import { FrameSplitter, SIZE_BYTES } from "../../network/frame-splitter.ts";
import type { Api } from "../../protocol/api.ts";
import { responseHeader, responseHeaderFormat } from "../../protocol/headers.ts";
import { Writer } from "../../protocol/writer.ts";
import { ADDRESS_APIS, Listeners } from "../serve/listeners.ts";
import { type DebugServer, LISTEN_OPTIONS, type ListenOptions } from "../serve/options.ts";
import { codecOf } from "../wire/api-names.ts";
import { type Message, readRequest, sized } from "../wire/message.ts";
import { withoutSecrets } from "../wire/secrets.ts";
import { Player, type Reply } from "./player.ts";
import { Script } from "./script.ts";

export interface ReplayOptions extends ListenOptions {
  /**
   * The recorded client to replay, in a capture of several clients. By default, the one with the live client's
   * `client.id`.
   */
  clientId?: string;
  /**
   * Called once for each difference between a live request and the capture. If it throws, `close` rejects with that
   * error.
   */
  onDifference?: (message: string) => void;
}

export interface Replay extends DebugServer {
  /** The ways in which requests have differed from the capture so far. */
  readonly differences: readonly string[];
}

/** Answers clients from a pcap or pcapng file, with no broker. */
export async function startReplay(path: string, options: ReplayOptions = {}): Promise<Replay> {
  checkFields(options, ["clientId", "onDifference", ...LISTEN_OPTIONS], "The options object");
  const script = await Script.load(path, options.clientId);
  const player = new Player(script, (message) => options.onDifference?.(message));

  let failure: { error: unknown } | undefined;

  function replyTo(...args: Parameters<Player["reply"]>): Reply {
    try {
      return player.reply(...args);
    } catch (error) {
      failure ??= { error };
      return { kind: "disconnect" };
    }
  }

  async function* answers(client: Socket, broker: string | undefined): AsyncGenerator<Uint8Array> {
    const splitter = new FrameSplitter();
    const gone = new AbortController();
    client.once("close", () => gone.abort());
    for await (const chunk of client.iterator({ destroyOnReturn: false })) {
      const frames = splitter.push(chunk);
      if (splitter.invalidBytes) frames.push(splitter.invalidBytes.subarray(0, SIZE_BYTES));
      for (const bytes of frames) {
        const request = withoutSecrets(readRequest(bytes));
        let reply = replyTo(request, broker);
        if (reply.kind === "wait") {
          await sleep(Math.max(0, reply.ms), undefined, { signal: gone.signal });
          reply = replyTo(request, broker, true);
        }
        if (reply.kind === "disconnect") return;
        if (reply.kind === "body" && ADDRESS_APIS.includes(request.api)) await listeners.redirect(reply.body, client);
        yield* framesFor(request, reply);
      }
    }
  }

  const sole = script.soleBroker;
  const listeners: Listeners = new Listeners(options, (client, broker) =>
    pipeline(answers(client, sole || !broker ? undefined : formatAddress(broker)), client).catch((error) => {
      // A client may disconnect at any moment, so only a lack of ports is a failure.
      if (hasCode(error, "INVALID_ARGUMENT")) failure ??= { error };
    }),
  );
  const address = await listeners.open(sole && { address: sole });
  const close = async () => {
    await listeners.close();
    if (failure) throw failure.error;
  };
  return {
    bootstrapServers: formatAddress(address),
    get differences() {
      return player.differences;
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}

function framesFor({ api, correlationId }: Message, reply: Reply): Uint8Array[] {
  if (reply.kind === "bytes") {
    const frame = Buffer.from(reply.response.bytes);
    frame.writeInt32BE(correlationId, SIZE_BYTES);
    return [frame];
  }
  if (reply.kind !== "body") return [];
  const codec = codecOf(api, reply.version) as Api;
  const header = new Writer("response header");
  responseHeader.write(header, { correlationId }, responseHeaderFormat(codec, reply.version));
  return [sized(header.finish(), codec.response.encode(reply.body, reply.version))];
}
