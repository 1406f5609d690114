import { hasCode, KafkaError } from "../common/errors.ts";
import { VERSION } from "../common/version.ts";
import type { Api, ResponseOf } from "../protocol/api.ts";
import { ApiVersions } from "../protocol/apis/api-versions.ts";
import { errorCodes } from "../protocol/error-codes.ts";
import { encodeRequestFrame } from "../protocol/headers.ts";
import { Writer } from "../protocol/writer.ts";
import type { QueuedRequest } from "./in-flight-requests.ts";
import { describeNode, type Node } from "./node.ts";

type ApiVersionsResponse = ResponseOf<typeof ApiVersions>;

/**
 * The ApiVersions version to start with. Newer ones add nothing that we use, and Azure Event Hubs disconnects on them.
 */
export const OPENING_VERSION = 3;

/** The body of an ApiVersions request: the client's name and version (KIP-511). */
export const CLIENT_SOFTWARE = { clientSoftwareName: "kafka-wire", clientSoftwareVersion: VERSION };

/** A broker that does not support our ApiVersions version responds with UNSUPPORTED_VERSION, encoded as version 0. */
export function isUnsupportedVersion(apiVersionsResponse: Uint8Array): boolean {
  return apiVersionsResponse[0] === 0 && apiVersionsResponse[1] === errorCodes.UNSUPPORTED_VERSION;
}

export function decodeApiVersions(body: Uint8Array, version: number): ApiVersionsResponse {
  return ApiVersions.response.decode(body, isUnsupportedVersion(body) ? 0 : version);
}

/** The API versions that one broker supports. They decide the version of each request. */
export class BrokerVersions {
  readonly #ranges: ReadonlyMap<number, { minVersion: number; maxVersion: number }>;
  readonly #writer = new Writer("");

  constructor({ apiKeys }: ApiVersionsResponse) {
    this.#ranges = new Map(apiKeys.map((range) => [range.apiKey, range]));
  }

  maxVersion(api: Api): number | undefined {
    return this.#ranges.get(api.key)?.maxVersion;
  }

  /** Encodes a request in the newest version that both sides support and that can encode all of its fields. */
  encode(node: Node, { api, build, maxVersion, frameMemory }: QueuedRequest, clientId: string) {
    const range = this.#ranges.get(api.key);
    const unsupported = (reason: string, cause?: unknown) =>
      new KafkaError("UNSUPPORTED_VERSION", `Cannot send ${api.name} to ${describeNode(node)}: ${reason}`, { cause });
    if (!range) throw unsupported("it does not have that API.");

    const newest = Math.min(api.maxVersion, maxVersion);
    let encodeError: KafkaError | undefined;
    for (
      let version = Math.min(newest, range.maxVersion);
      version >= Math.max(api.minVersion, range.minVersion);
      version--
    ) {
      const request = build(version);
      if (api.lacksTopicIds?.(request, version)) continue;
      try {
        return {
          version,
          request,
          frame: encodeRequestFrame(api, version, { clientId }, request, this.#writer, frameMemory),
        };
      } catch (error) {
        if (!hasCode(error, "UNSUPPORTED_VERSION")) throw error;
        encodeError ??= error;
      }
    }
    const ranges = `it speaks versions ${range.minVersion} to ${range.maxVersion}, and we ${api.minVersion} to ${newest}.`;
    throw unsupported(encodeError ? `${ranges} ${encodeError.message}` : ranges, encodeError);
  }
}
