import { checkArray, invalidArgument } from "../cluster/arguments.ts";
import type { CallOptions, IfWanted } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { fromBase64, isBytes, toBase64 } from "../common/bytes.ts";
import type { Node } from "../network/node.ts";
import type { RequestFuture } from "../network/request-future.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { CreateDelegationToken } from "../protocol/apis/create-delegation-token.ts";
import { DescribeDelegationToken } from "../protocol/apis/describe-delegation-token.ts";
import { ExpireDelegationToken } from "../protocol/apis/expire-delegation-token.ts";
import { RenewDelegationToken } from "../protocol/apis/renew-delegation-token.ts";
import { errorCodes } from "../protocol/error-codes.ts";
import { checkDuration } from "./arguments.ts";
import { askToChange, type StepOptions, waitForBrokers, withOneDeadline } from "./metadata-change.ts";
import { type FinalErrors, LostResponses, throwIfError } from "./response-errors.ts";

/** Principals are written as in ACLs: "User:alice". Times are milliseconds since 1970. */
export interface DelegationToken {
  /** With `tokenauth=true`, SCRAM takes this as the user name. */
  readonly tokenId: string;
  /** A secret, in base64: the password that goes with `tokenId`. */
  readonly hmac: string;
  readonly owner: string;
  /** Who created it. Before Kafka 3.3 that is always the owner. */
  readonly tokenRequester: string;
  readonly renewers: string[];
  readonly issueTimestamp: number;
  readonly expiryTimestamp: number;
  /** It cannot be renewed beyond this. */
  readonly maxTimestamp: number;
}

export interface CreateDelegationTokenOptions extends CallOptions {
  /** By default, the user that this client authenticated as. Needs Kafka 3.3. */
  owner?: string;
  /** Who else may renew and expire it. */
  renewers?: readonly string[];
  /** By default, and at most, the broker's `delegation.token.max.lifetime.ms`. */
  maxLifetimeMs?: number;
}

export interface RenewDelegationTokenOptions extends CallOptions {
  /** From now. By default, the broker's `delegation.token.expiry.time.ms`. */
  renewTimePeriodMs?: number;
}

export interface ExpireDelegationTokenOptions extends CallOptions {
  /** From now. By default, the token is deleted at once. */
  expiryTimePeriodMs?: number;
}

export interface DescribeDelegationTokenOptions extends CallOptions {
  /** Only the tokens that these principals own, or may renew. */
  owners?: readonly string[];
}

interface Principal {
  principalType: string;
  principalName: string;
}

const BROKERS_CHOICE = -1n;
const BASE64 = /^(?:[a-z\d+/]{4})*(?:[a-z\d+/]{4}|[a-z\d+/]{3}=|[a-z\d+/]{2}==)$/i;

const TOKEN_ERRORS: FinalErrors = {
  DELEGATION_TOKEN_AUTH_DISABLED: "The brokers and controllers need a delegation.token.secret.key.",
  DELEGATION_TOKEN_REQUEST_NOT_ALLOWED: "Authenticate with SASL or a client certificate, and not with a token.",
  DELEGATION_TOKEN_OWNER_MISMATCH: "Only the token's owner and renewers may change it.",
};

export async function createDelegationToken(
  cluster: Cluster,
  options: CreateDelegationTokenOptions,
): Promise<DelegationToken> {
  const owner = options.owner === undefined ? undefined : checkPrincipal(options.owner, "owner");
  const renewers = checkPrincipals(options.renewers ?? [], "renewers");
  const maxLifetimeMs = checkPeriod(options.maxLifetimeMs, "maxLifetimeMs", 1);
  const body = {
    ownerPrincipalType: owner?.principalType ?? "",
    ownerPrincipalName: owner?.principalName ?? "",
    renewers,
    maxLifetimeMs,
  };
  const stepOptions = withOneDeadline(cluster, options);
  const attempt = (ifWanted: IfWanted) =>
    askToChange(cluster, CreateDelegationToken, () => ifWanted(body)).compose(({ response, operation }) => {
      throwIfError(response, operation, TOKEN_ERRORS);
      const {
        issueTimestampMs: issueTimestamp,
        expiryTimestampMs: expiryTimestamp,
        maxTimestampMs: maxTimestamp,
      } = response;
      return readToken({ ...response, renewers, issueTimestamp, expiryTimestamp, maxTimestamp });
    });
  const token = await cluster.calls.run({ ...options, what: "Creating a delegation token", attempt });
  await waitForToken(cluster, stepOptions(), token.hmac, (shown) => shown !== undefined);
  return token;
}

export async function renewDelegationToken(
  cluster: Cluster,
  token: string | Uint8Array,
  options: RenewDelegationTokenOptions,
): Promise<{ expiryTimestamp: number }> {
  const body = {
    hmac: checkHmac(token),
    renewPeriodMs: checkPeriod(options.renewTimePeriodMs, "renewTimePeriodMs", 1),
  };
  const stepOptions = withOneDeadline(cluster, options);
  const attempt = (ifWanted: IfWanted) =>
    askToChange(cluster, RenewDelegationToken, () => ifWanted(body)).compose(({ response, operation }) => {
      throwIfError(response, operation, TOKEN_ERRORS);
      return Number(response.expiryTimestampMs);
    });
  const expiryTimestamp = await cluster.calls.run({ ...options, what: "Renewing a delegation token", attempt });
  await waitForToken(
    cluster,
    stepOptions(),
    toBase64(body.hmac),
    (shown) => !shown || shown.expiryTimestamp === expiryTimestamp,
  );
  return { expiryTimestamp };
}

export async function expireDelegationToken(
  cluster: Cluster,
  token: string | Uint8Array,
  options: ExpireDelegationTokenOptions,
): Promise<{ expiryTimestamp: number }> {
  const body = {
    hmac: checkHmac(token),
    expiryTimePeriodMs: checkPeriod(options.expiryTimePeriodMs, "expiryTimePeriodMs", 0),
  };
  const deletes = body.expiryTimePeriodMs < 0n;
  const stepOptions = withOneDeadline(cluster, options);
  const lost = new LostResponses();
  const attempt = (ifWanted: IfWanted) =>
    lost.watchOne(
      (sending) => askToChange(cluster, ExpireDelegationToken, () => sending(ifWanted(body))),
      ({ response, operation }, wasLost) => {
        if (wasLost && deletes && response.errorCode === errorCodes.DELEGATION_TOKEN_NOT_FOUND)
          return cluster.context.clock.wallTime();
        throwIfError(response, operation, TOKEN_ERRORS);
        return Number(response.expiryTimestampMs);
      },
    );
  const expiryTimestamp = await cluster.calls.run({ ...options, what: "Expiring a delegation token", attempt });
  const isDone = (shown?: DelegationToken) => !shown || (!deletes && shown.expiryTimestamp === expiryTimestamp);
  await waitForToken(cluster, stepOptions(), toBase64(body.hmac), isDone);
  return { expiryTimestamp };
}

export function describeDelegationToken(
  cluster: Cluster,
  options: DescribeDelegationTokenOptions,
): RequestFuture<DelegationToken[]> {
  const owners = options.owners === undefined ? null : checkPrincipals(options.owners, "owners");
  const attempt = () =>
    cluster.network.askAnyBroker(DescribeDelegationToken, (node) => describeAt(cluster, node, owners));
  return cluster.calls.run({ ...options, what: "Describing delegation tokens", attempt });
}

function describeAt({ network }: Cluster, node: Node, owners: Principal[] | null): RequestFuture<DelegationToken[]> {
  return network.send(node, DescribeDelegationToken, { owners }).compose((response) => {
    throwIfError(response, { what: DescribeDelegationToken.name, node }, TOKEN_ERRORS);
    return response.tokens.map(readToken).sort((a, b) => a.issueTimestamp - b.issueTimestamp);
  });
}

function waitForToken(
  cluster: Cluster,
  options: StepOptions,
  hmac: string,
  isDone: (shown?: DelegationToken) => boolean,
) {
  return waitForBrokers(cluster, options, (broker) =>
    describeAt(cluster, broker, null).compose((tokens) => isDone(tokens.find((token) => token.hmac === hmac))),
  );
}

function readToken(token: ResponseOf<typeof DescribeDelegationToken>["tokens"][number]): DelegationToken {
  const nameOf = ({ principalType, principalName }: Principal) => `${principalType}:${principalName}`;
  const requester = {
    principalType: token.tokenRequesterPrincipalType,
    principalName: token.tokenRequesterPrincipalName,
  };
  return {
    tokenId: token.tokenId,
    hmac: toBase64(token.hmac),
    owner: nameOf(token),
    tokenRequester: nameOf(requester.principalType ? requester : token),
    renewers: token.renewers.map(nameOf),
    issueTimestamp: Number(token.issueTimestamp),
    expiryTimestamp: Number(token.expiryTimestamp),
    maxTimestamp: Number(token.maxTimestamp),
  };
}

function checkPeriod(ms: number | undefined, what: string, min: number): bigint {
  return ms === undefined ? BROKERS_CHOICE : checkDuration(ms, what, min);
}

function checkPrincipals(principals: readonly string[], what: string): Principal[] {
  return checkArray(principals, what).map((principal) => checkPrincipal(principal, `Each of ${what}`));
}

function checkPrincipal(principal: string, what: string): Principal {
  const [, principalType, principalName] = (typeof principal === "string" && /^([^:]+):(.+)$/s.exec(principal)) || [];
  if (principalType && principalName) return { principalType, principalName };
  throw invalidArgument(`${what} must be a type and a name, such as "User:alice".`);
}

/** The error never repeats what it was given. */
function checkHmac(hmac: string | Uint8Array): Uint8Array {
  if (isBytes(hmac) && hmac.length > 0) return new Uint8Array(hmac);
  if (typeof hmac === "string" && BASE64.test(hmac)) return fromBase64(hmac);
  throw invalidArgument("Expected a token's hmac, in base64 or as bytes.");
}
