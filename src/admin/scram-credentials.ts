import { checkArray, invalidArgument } from "../cluster/arguments.ts";
import type { CallOptions, IfWanted } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { eachOf, indexAnswers, perBroker } from "../cluster/each.ts";
import { askController } from "../cluster/routing/controller.ts";
import { isBytes } from "../common/bytes.ts";
import { checkFields } from "../common/fields.ts";
import { allResults } from "../common/results.ts";
import type { Node } from "../network/node.ts";
import { saltPassword } from "../network/sasl/scram.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { AlterUserScramCredentials } from "../protocol/apis/alter-user-scram-credentials.ts";
import { DescribeUserScramCredentials } from "../protocol/apis/describe-user-scram-credentials.ts";
import { errorCodes } from "../protocol/error-codes.ts";
import { checkDistinct, checkInteger, checkNonEmpty } from "./arguments.ts";
import { Enumeration } from "./enumeration.ts";
import { changeMetadata, withOneDeadline } from "./metadata-change.ts";
import { LostResponses, throwIfError } from "./response-errors.ts";

export type ScramMechanism = "SCRAM-SHA-256" | "SCRAM-SHA-512";

export interface UserScramCredentials {
  readonly user: string;
  readonly credentials: { readonly mechanism: ScramMechanism | "unknown"; readonly iterations: number }[];
}

/** A user has at most one credential for each mechanism. */
export interface ScramCredentialKey {
  readonly user: string;
  readonly mechanism: ScramMechanism;
}

export type ScramCredentialChange = ScramCredentialKey &
  (
    | {
        readonly password: string;
        /** From 4,096, the default, to 16,384. */
        readonly iterations?: number;
        /** Random by default. */
        readonly salt?: Uint8Array;
      }
    | { readonly delete: true }
  );

interface Edit extends ScramCredentialKey {
  /** Null for a deletion. */
  readonly credential: { iterations: number; salt: Uint8Array; saltedPassword: Uint8Array } | null;
}

type Described = ResponseOf<typeof DescribeUserScramCredentials>["results"][number];

const MECHANISMS = new Enumeration<ScramMechanism>("mechanism", { "SCRAM-SHA-256": 1, "SCRAM-SHA-512": 2 });
const MIN_ITERATIONS = 4096;
const MAX_ITERATIONS = 16_384;
const SALT_BYTES = 32;

export async function describeUserScramCredentials(
  cluster: Cluster,
  users: readonly string[] | undefined,
  options: CallOptions,
): Promise<UserScramCredentials[]> {
  const call = { ...options, what: "Describing SCRAM credentials" };
  const ask = (wanted: string[]) =>
    cluster.network.askAnyBroker(DescribeUserScramCredentials, (node) => describeAt(cluster, node, wanted));
  if (users === undefined) {
    const attempt = () => ask([]).compose(({ results, node }) => results.map((each) => read(each, node)));
    return (await cluster.calls.run({ ...call, attempt })).sort((a, b) => (a.user < b.user ? -1 : 1));
  }
  const items = checkArray(users, "users' names").map((user) => checkNonEmpty(user, "A user's name"));
  const attempt = (pending: string[]) => {
    const described = ask(pending);
    return pending.map((user) => described.compose(({ answerFor, node }) => read(answerFor(user), node)));
  };
  return allResults(cluster.calls.runEach({ ...call, items, attempt }));
}

/** No names asks for every user. So does null, but a broker that has to refuse such a request never answers it. */
function describeAt({ network }: Cluster, node: Node, names: string[]) {
  const users = [...new Set(names)].map((name) => ({ name }));
  const operation = { what: DescribeUserScramCredentials.name, node };
  return network.send(node, DescribeUserScramCredentials, { users }).compose((response) => {
    throwIfError(response, operation);
    const { results } = response;
    return { node, results, answerFor: indexAnswers(results, ({ user }) => user, operation) };
  });
}

function read(answer: Described, node: Node): UserScramCredentials {
  throwIfError(answer, { what: `${DescribeUserScramCredentials.name} for user "${answer.user}"`, node });
  const credentials = answer.credentialInfos
    .sort((a, b) => a.mechanism - b.mechanism)
    .map(({ mechanism, iterations }) => ({ mechanism: MECHANISMS.nameOf(mechanism), iterations }));
  return { user: answer.user, credentials };
}

export async function alterUserScramCredentials(
  cluster: Cluster,
  changes: readonly ScramCredentialChange[],
  options: CallOptions,
): Promise<ScramCredentialKey[]> {
  const checked = checkDistinct(checkArray(changes, "{ user, mechanism, password }").map(checkChange), describe);
  const stepOptions = withOneDeadline(cluster, options);
  const items = await Promise.all(checked.map(toEdit));
  const lost = new LostResponses();
  const send = (mechanism: ScramMechanism, batch: Edit[], ifWanted: IfWanted) => {
    const code = MECHANISMS.code(mechanism);
    const body = () => {
      lost.sending(batch.map(describe));
      return ifWanted({
        deletions: batch.flatMap(({ user, credential }) => (credential ? [] : [{ name: user, mechanism: code }])),
        upsertions: batch.flatMap(({ user, credential }) =>
          credential ? [{ name: user, mechanism: code, ...credential }] : [],
        ),
      });
    };
    const answers = askController(cluster, AlterUserScramCredentials, body).compose(({ response, operation }) => ({
      operation,
      answerFor: indexAnswers(response.results, ({ user }) => user, operation),
    }));
    return batch.map(({ user }) => {
      const key = describe({ user, mechanism });
      const outcome = answers.compose(({ operation, answerFor }) => {
        const answer = answerFor(user);
        if (answer.errorCode !== errorCodes.RESOURCE_NOT_FOUND || !lost.has(key))
          throwIfError(answer, { ...operation, what: `${operation.what} for ${key}` });
        return { user, mechanism };
      });
      return lost.watch(key, outcome);
    });
  };
  return changeMetadata(cluster, {
    ...stepOptions(),
    what: "Altering SCRAM credentials",
    items,
    // The controller refuses a request that names a user twice, so each mechanism has its own.
    attempt: (pending, ifWanted) =>
      eachOf(
        pending,
        cluster.metadata.load([]).compose(() =>
          perBroker(
            pending,
            ({ mechanism }) => mechanism,
            (mechanism, batch) => send(mechanism, batch, ifWanted),
          ),
        ),
      ),
    isVisibleOn: (broker, applied) =>
      describeAt(
        cluster,
        broker,
        applied.map(({ item }) => item.user),
      ).compose(({ answerFor }) =>
        applied.every(({ item: { user, mechanism, credential } }) => {
          const shown = answerFor(user).credentialInfos.find((each) => each.mechanism === MECHANISMS.code(mechanism));
          return shown?.iterations === credential?.iterations;
        }),
      ),
  });
}

function describe({ user, mechanism }: ScramCredentialKey): string {
  return `the ${mechanism} credential of user "${user}"`;
}

/** Errors never repeat the password or the salt. */
function checkChange(given: ScramCredentialChange) {
  const what = "A change of SCRAM credentials";
  checkFields(given, ["user", "mechanism", "password", "iterations", "salt", "delete"], what);
  const key = { user: checkNonEmpty(given.user, "user"), mechanism: MECHANISMS.check(given.mechanism) };
  if ("delete" in given) {
    if (given.delete === true && !("password" in given)) return { ...key, secret: null };
    throw invalidArgument(`${what} has either a password or delete: true.`);
  }
  const { password, iterations = MIN_ITERATIONS, salt = crypto.getRandomValues(new Uint8Array(SALT_BYTES)) } = given;
  if (!isBytes(salt) || salt.length === 0) throw invalidArgument("salt must be a Uint8Array that is not empty.");
  const secret = {
    password: checkNonEmpty(password, "password"),
    iterations: checkInteger(iterations, "iterations", MIN_ITERATIONS, MAX_ITERATIONS),
    salt: new Uint8Array(salt),
  };
  return { ...key, secret };
}

/** The password itself is never sent. */
async function toEdit({ secret, ...key }: ReturnType<typeof checkChange>): Promise<Edit> {
  if (!secret) return { ...key, credential: null };
  const { password, salt, iterations } = secret;
  const salted = await saltPassword(key.mechanism === "SCRAM-SHA-256" ? 256 : 512, password, salt, iterations);
  return { ...key, credential: { iterations, salt, saltedPassword: new Uint8Array(salted) } };
}
