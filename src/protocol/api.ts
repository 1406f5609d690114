import { KafkaError } from "../common/errors.ts";
import type { Field } from "./field.ts";
import { Reader } from "./reader.ts";
import { type Decoded, type Fields, type Input, struct } from "./struct.ts";
import { Writer } from "./writer.ts";

/** Turns one kind of message into bytes and back, at any of its versions. */
export interface Codec<T, In = T> {
  encode(body: In, version: number): Uint8Array;
  /** Bytes and record sets in the result are views of `bytes`, not copies. */
  decode(bytes: Uint8Array, version: number): T;
  /** @internal */
  readonly body: Field<T, In>;
}

export interface Api<Request = unknown, RequestInput = unknown, Response = unknown, ResponseInput = unknown> {
  readonly name: string;
  readonly key: number;
  /** The oldest version that Kafka 4 has, and that a client of ours may choose. */
  readonly minVersion: number;
  readonly maxVersion: number;
  /** The oldest version that the codecs read and write. Those below `minVersion` are the ones that Kafka 4.0 removed. */
  readonly oldestVersion: number;
  /** The first flexible version (KIP-482), which also decides the form of the headers. */
  readonly flexibleSince: number;
  /** @internal From this version on the broker answers a throttled request at once, and the client waits (KIP-219). */
  readonly clientThrottlesSince: number;
  /** @internal Whether this version identifies topics by id, and the request lacks a topic id. */
  lacksTopicIds?(request: RequestInput, version: number): boolean;
  /** @internal For an API whose requests may get no response: what stands in for it, if this request gets none. */
  impliedResponse?(request: RequestInput): Response | undefined;
  readonly request: Codec<Request, RequestInput>;
  readonly response: Codec<Response, ResponseInput>;
}

export type RequestOf<A extends Api> = Parameters<A["request"]["encode"]>[0];
export type ResponseOf<A extends Api> = ReturnType<A["response"]["decode"]>;

interface Versions {
  readonly versions: readonly [min: number, max: number];
  readonly oldestVersion?: number;
  readonly flexibleSince: number;
}

export function defineApi<Request extends Fields, Response extends Fields>(
  definition: Versions & {
    name: string;
    key: number;
    clientThrottlesSince: number;
    /** Functions, so that an import does not build the fields of messages that the program never sends. */
    request: () => Request;
    response: () => Response;
    lacksTopicIds?: (request: Input<NoInfer<Request>>, version: number) => boolean;
    impliedResponse?: (request: Input<NoInfer<Request>>) => Decoded<NoInfer<Response>> | undefined;
  },
): Api<Decoded<Request>, Input<Request>, Decoded<Response>, Input<Response>> {
  const { name, key, versions, flexibleSince, clientThrottlesSince, lacksTopicIds, impliedResponse } = definition;
  return {
    name,
    key,
    minVersion: versions[0],
    maxVersion: versions[1],
    oldestVersion: definition.oldestVersion ?? versions[0],
    flexibleSince,
    clientThrottlesSince,
    lacksTopicIds,
    impliedResponse,
    request: defineMessage(`${name} request`, definition, definition.request),
    response: defineMessage(`${name} response`, definition, definition.response),
  };
}

function defineMessage<F extends Fields>(
  name: string,
  { versions: [kept, max], oldestVersion: min = kept, flexibleSince }: Versions,
  fields: () => F,
): Codec<Decoded<F>, Input<F>> {
  let built: Field<Decoded<F>, Input<F>> | undefined;
  const body = () => (built ??= struct(fields()));
  const formatOf = (version: number) => {
    if (!Number.isInteger(version) || version < min || version > max) {
      throw new KafkaError("UNSUPPORTED_VERSION", `${name} has versions ${min} to ${max}, not ${version}.`);
    }
    return { version, flexible: version >= flexibleSince };
  };
  return {
    get body() {
      return body();
    },
    encode(values, version) {
      const writer = new Writer(`${name} v${version}`);
      body().write(writer, values, formatOf(version));
      return writer.finish();
    },
    decode(bytes, version) {
      const reader = new Reader(bytes, `${name} v${version}`);
      return reader.exactly(bytes.length, () => body().read(reader, formatOf(version)));
    },
  };
}
