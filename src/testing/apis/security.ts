// The answers of a broker that has a plaintext listener and no authorizer.
import { CreateAcls } from "../../protocol/apis/create-acls.ts";
import { DeleteAcls } from "../../protocol/apis/delete-acls.ts";
import { DescribeAcls } from "../../protocol/apis/describe-acls.ts";
import { SaslAuthenticate } from "../../protocol/apis/sasl-authenticate.ts";
import { SaslHandshake } from "../../protocol/apis/sasl-handshake.ts";
import { refuse } from "../model/refusal.ts";
import { type Call, handle, type Status } from "./handler.ts";

const noSasl = (call: Call): Status =>
  call.attempt((): void => refuse("ILLEGAL_SASL_STATE", "This listener has no SASL."));
const noAcls = (call: Call): Status =>
  call.attempt((): void => refuse("SECURITY_DISABLED", "No Authorizer is configured."));

export const security = [
  handle(SaslHandshake, { answer: (_, call) => noSasl(call) }),
  handle(SaslAuthenticate, { answer: (_, call) => noSasl(call) }),
  handle(DescribeAcls, { answer: (_, call) => noAcls(call) }),
  handle(CreateAcls, { answer: ({ creations }, call) => ({ results: creations.map(() => noAcls(call)) }) }),
  handle(DeleteAcls, { answer: ({ filters }, call) => ({ filterResults: filters.map(() => noAcls(call)) }) }),
];
