import { checkArray } from "../cluster/arguments.ts";
import type { CallOptions } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { eachOf, indexAnswers, perBroker } from "../cluster/each.ts";
import { KafkaError } from "../common/errors.ts";
import { allOf } from "../network/futures.ts";
import { describeNode, type Node } from "../network/node.ts";
import type { RequestFuture } from "../network/request-future.ts";
import type { Api, RequestOf, ResponseOf } from "../protocol/api.ts";
import { CreateAcls } from "../protocol/apis/create-acls.ts";
import { DeleteAcls } from "../protocol/apis/delete-acls.ts";
import { DescribeAcls } from "../protocol/apis/describe-acls.ts";
import {
  type Acl,
  type AclBinding,
  type AclBindingFilter,
  checkAcl,
  checkDeletion,
  checkFilter,
  FIELDS,
  KIP_373_VERSION,
  readAcl,
  v3ValueOf,
  writeAcl,
  writeFilter,
} from "./acl-bindings.ts";
import { changeMetadata } from "./metadata-change.ts";
import { type ErrorFields, throwIfError } from "./response-errors.ts";

export function describeAcls(cluster: Cluster, filter: AclBindingFilter, options: CallOptions): RequestFuture<Acl[]> {
  const checked = checkFilter(filter);
  const attempt = () => cluster.network.askAnyBroker(DescribeAcls, (node) => describeAt(cluster, node, checked));
  return cluster.calls.run({ ...options, what: "Describing ACLs", attempt });
}

export function createAcls(cluster: Cluster, acls: readonly AclBinding[], options: CallOptions): Promise<Acl[]> {
  return changeMetadata(cluster, {
    ...options,
    what: "Creating ACLs",
    items: checkArray(acls, "ACLs").map(checkAcl),
    attempt: (pending, ifWanted) =>
      sendAndMatchByIndex(cluster, pending, {
        api: CreateAcls,
        body: (batch) => ifWanted({ creations: batch.map(writeAcl) }),
        answers: ({ results }) => results,
        read(acl, answer, node) {
          const what = `${CreateAcls.name} for ${acl.principal} on ${acl.resourceType} "${acl.resourceName}"`;
          throwIfError(answer, { what, node });
          return acl;
        },
      }),
    isVisibleOn: (broker, applied) =>
      aclsExistOn(
        cluster,
        broker,
        applied.map(({ value }) => value),
      ).compose((has) => has.every(Boolean)),
  });
}

/** kafkajs's API passes another `check`: there, a filter that matches everything says so in each field. */
export function deleteAcls(
  cluster: Cluster,
  filters: readonly AclBindingFilter[],
  options: CallOptions,
  check = checkDeletion,
): Promise<Acl[][]> {
  return changeMetadata(cluster, {
    ...options,
    what: "Deleting ACLs",
    items: checkArray(filters, "filters").map(check),
    attempt: (pending, ifWanted) =>
      sendAndMatchByIndex(cluster, pending, {
        api: DeleteAcls,
        body: (batch) => ifWanted({ filters: batch.map(writeFilter) }),
        answers: ({ filterResults }) => filterResults,
        read(_, answer, node) {
          for (const each of [answer, ...answer.matchingAcls]) throwIfError(each, { what: DeleteAcls.name, node });
          return answer.matchingAcls.map(readAcl);
        },
      }),
    isVisibleOn: (broker, applied) =>
      allOf(applied.map(({ item }) => describeAt(cluster, broker, item))).compose((left) => left.flat().length === 0),
  });
}

interface AclRequest<Item, A extends Api, Each extends ErrorFields, T> {
  readonly api: A;
  body(batch: Item[]): RequestOf<A>;
  answers(response: ResponseOf<A>): Each[];
  read(item: Item, answer: Each, node: Node): T;
}

/** The results of CreateAcls and DeleteAcls have no keys. They are in the order of the request. */
function sendAndMatchByIndex<Item extends AclBindingFilter, A extends Api, Each extends ErrorFields, T>(
  { metadata, network }: Cluster,
  items: Item[],
  { api, body, answers, read }: AclRequest<Item, A, Each, T>,
): RequestFuture<T>[] {
  const send = (v3Value: string | undefined, batch: Item[]) => {
    const node = network.leastLoadedNode();
    const answered = network
      .send(
        node,
        api,
        ifSupported(v3Value, node, () => body(batch)),
        { connection: "controller" },
      )
      .compose((response) =>
        indexAnswers(answers(response).entries(), ([at]) => `item ${at}`, { what: api.name, node }),
      );
    return batch.map((item, at) => answered.compose((answerFor) => read(item, answerFor(`item ${at}`)[1], node)));
  };
  // Any broker accepts the change. Metadata is loaded because `changeMetadata` then waits for every broker.
  return eachOf(
    items,
    metadata.load([]).compose(() => perBroker(items, v3ValueOf, send)),
  );
}

/** An old broker disconnects on an enum value that it does not know, and the call would retry until it timed out. */
function ifSupported<Body>(v3Value: string | undefined, node: Node, body: () => Body): (version: number) => Body {
  return (version) => {
    if (v3Value === undefined || version >= KIP_373_VERSION) return body();
    throw new KafkaError(
      "UNSUPPORTED_VERSION",
      `The ACLs of ${describeNode(node)} have no "${v3Value}": it is older than Kafka 3.3.`,
    );
  };
}

function aclsExistOn(cluster: Cluster, broker: Node, acls: Acl[]): RequestFuture<boolean[]> {
  // One request is enough: filter by the fields that all these ACLs have in common.
  const common = FIELDS.filter((field) => acls.every((acl) => acl[field] === acls[0]?.[field]));
  const filter = Object.fromEntries(common.map((field) => [field, acls[0]?.[field]]));
  const keyOf = (acl: Acl) => JSON.stringify(FIELDS.map((field) => acl[field]));
  return describeAt(cluster, broker, filter).compose((found) => {
    const keys = new Set(found.map(keyOf));
    return acls.map((acl) => keys.has(keyOf(acl)));
  });
}

function describeAt({ network }: Cluster, node: Node, filter: AclBindingFilter): RequestFuture<Acl[]> {
  const body = ifSupported(v3ValueOf(filter), node, () => writeFilter(filter));
  return network.send(node, DescribeAcls, body).compose((response) => {
    throwIfError(response, { what: DescribeAcls.name, node });
    return response.resources.flatMap((resource) => resource.acls.map((acl) => readAcl({ ...resource, ...acl })));
  });
}
