import { KafkaError } from "../../common/errors.ts";
import { allOf } from "../../network/futures.ts";
import type { Node } from "../../network/node.ts";
import { RequestFuture } from "../../network/request-future.ts";
import { FindCoordinator } from "../../protocol/apis/find-coordinator.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { brokerError } from "../broker-error.ts";
import type { Cluster } from "../cluster.ts";
import { eachOf, indexAnswers, perBroker } from "../each.ts";
import { explainMissingCoordinator, OFFSETS_TOPIC } from "../offsets-topic.ts";

const KEY_TYPES = { group: 0, "transactional id": 1 };
export type CoordinatorKind = keyof typeof KEY_TYPES;

/** Before this version, a request names one key (KIP-699). */
const MANY_KEYS_SINCE = 4;

const TRANSACTION_LOG_ADVICE =
  "Brokers create __transaction_state on first use, which needs as many of them as " +
  "transaction.state.log.replication.factor.";

/** One try at finding the coordinator of a group or a transactional id. */
export function findCoordinator(cluster: Cluster, of: CoordinatorKind, key: string): RequestFuture<Node> {
  const { network } = cluster;
  return network
    .askAnyBroker(FindCoordinator, (node, ifWanted) =>
      network
        .send(node, FindCoordinator, (version) => ifWanted(requestFor(of, [key], version)))
        .compose((response) => ({ node, answer: { ...(response.coordinators[0] ?? response), key } })),
    )
    .compose(({ node, answer }) => interpret(cluster, node, of, [answer]))
    .compose(([found]) => (found instanceof KafkaError ? RequestFuture.failure(found) : (found as Node)));
}

/** One try: a request to each coordinator for the keys that it has, and a future for each key, in their order. */
export function askCoordinators<T>(
  cluster: Cluster,
  keys: readonly string[],
  ask: (coordinator: Node, keys: string[]) => RequestFuture<T>[],
  of: CoordinatorKind = "group",
): RequestFuture<T>[] {
  const lookup = cluster.network
    .askAnyBroker(FindCoordinator, (node) => lookUp(cluster, node, of, keys).compose((answers) => ({ node, answers })))
    .compose(({ node, answers }) => interpret(cluster, node, of, answers));
  const asked = lookup.compose((found) => {
    const byId = new Map(found.flatMap((each) => (each instanceof KafkaError ? [] : [[each.id, each] as const])));
    const routes = found.map((each) => (each instanceof KafkaError ? each : (byId.get(each.id) as Node)));
    return perBroker(
      keys,
      (_, at) => routes[at] as Node | KafkaError,
      (route, share) =>
        route instanceof KafkaError ? share.map(() => RequestFuture.failure<T>(route)) : ask(route, share),
    );
  });
  return eachOf(keys, asked);
}

interface Answer {
  readonly key: string;
  readonly errorCode: number;
  readonly nodeId: number;
  readonly host: string;
  readonly port: number;
}

function requestFor(of: CoordinatorKind, keys: readonly string[], version: number) {
  const named = version >= MANY_KEYS_SINCE ? { coordinatorKeys: [...new Set(keys)] } : { key: keys[0] };
  return { keyType: KEY_TYPES[of], ...named };
}

function lookUp(cluster: Cluster, node: Node, of: CoordinatorKind, keys: readonly string[]): RequestFuture<Answer[]> {
  const [first = "", ...rest] = keys;
  let takesMany = false;
  const body = (version: number) => {
    takesMany = version >= MANY_KEYS_SINCE;
    return requestFor(of, keys, version);
  };
  return cluster.network.send(node, FindCoordinator, body).compose((response): Answer[] | RequestFuture<Answer[]> => {
    if (takesMany) {
      const answerFor = indexAnswers(response.coordinators, ({ key }) => key, { what: FindCoordinator.name, node });
      return keys.map(answerFor);
    }
    const others = allOf(rest.map((key) => lookUp(cluster, node, of, [key])));
    return others.compose((answers) => [{ ...response, key: first }, ...answers.flat()]);
  });
}

/** For each of the answers that `node` gave, the coordinator or why there is none. */
function interpret(
  cluster: Cluster,
  node: Node,
  of: CoordinatorKind,
  answers: readonly Answer[],
): RequestFuture<(Node | KafkaError)[]> {
  const isMissing = ({ errorCode }: Answer) => errorCode === errorCodes.COORDINATOR_NOT_AVAILABLE;
  const explains = of === "group" && answers.some(isMissing);
  const topics = explains ? cluster.metadata.load([OFFSETS_TOPIC], false) : RequestFuture.success([]);
  return topics.compose(([topic]) =>
    answers.map((answer) => {
      const { key, errorCode, nodeId: id, host, port } = answer;
      if (errorCode === errorCodes.NONE) return { id, host, port };
      const explain = () => (of === "group" ? explainMissingCoordinator(key, topic) : TRANSACTION_LOG_ADVICE);
      const detail = isMissing(answer) ? explain() : undefined;
      return brokerError(errorCode, { what: `FindCoordinator for ${of} "${key}"`, node, detail });
    }),
  );
}
