import { expect, test } from "vitest";
import { readRequest, readResponse } from "../../src/debug/wire/message.ts";
import { withoutSecrets } from "../../src/debug/wire/secrets.ts";
import { encodeRequestFrame, encodeResponseFrame } from "../../src/protocol/headers.ts";
import { type Api, apis } from "../../src/protocol/index.ts";

const TEXT = "hunter2";
const BYTES = new TextEncoder().encode(TEXT);
const topics = [{ name: "kept", topicConfigs: [{ key: "sasl.jaas.config", value: TEXT }] }];
const topology = { subtopologies: [{ stateChangelogTopics: topics }] };

test.each([
  ["SaslAuthenticate", "request", { authBytes: BYTES }],
  ["SaslAuthenticate", "response", { authBytes: BYTES }],
  ["CreateDelegationToken", "response", { tokenId: "kept", hmac: BYTES }],
  ["RenewDelegationToken", "request", { hmac: BYTES }],
  ["ExpireDelegationToken", "request", { hmac: BYTES }],
  ["DescribeDelegationToken", "response", { tokens: [{ tokenId: "kept", hmac: BYTES }] }],
  ["AlterUserScramCredentials", "request", { upsertions: [{ name: "kept", salt: BYTES, saltedPassword: BYTES }] }],
  ["AlterConfigs", "request", { resources: [{ configs: [{ name: "kept", value: TEXT }] }] }],
  ["DescribeConfigs", "response", { results: [{ configs: [{ name: "kept", value: TEXT }] }] }],
  ["CreateTopics", "request", { topics: [{ configs: [{ name: "kept", value: TEXT }] }] }],
  ["StreamsGroupHeartbeat", "request", { topology }],
  ["StreamsGroupDescribe", "response", { groups: [{ topology }] }],
] as const)(
  "the debugger blanks the secrets of a %s %s in every version, and keeps the rest",
  (name, direction, body) => {
    const api: Api = apis[name];
    for (let version = api.oldestVersion; version <= api.maxVersion; version++) {
      const message =
        direction === "request"
          ? readRequest(encodeRequestFrame(api, version, { correlationId: 1, clientId: null }, body))
          : readResponse(encodeResponseFrame(api, version, 1, body), { api: name, version, clientId: null });
      const blanked = withoutSecrets(message);
      const has = ({ bytes }: typeof message, text: string) => Buffer.from(bytes).includes(text);
      expect([has(message, TEXT), has(blanked, TEXT)], `v${version}`).toEqual([true, false]);
      expect(has(blanked, "kept")).toBe(has(message, "kept"));
      expect(blanked.bytes).toHaveLength(message.bytes.length);
      expect(blanked.body).not.toBeNull();
    }
  },
);
