import { KafkaError } from "../../common/errors.ts";
import { counted } from "../../common/text.ts";
import { CLIENT_SOFTWARE, OPENING_VERSION } from "../../network/versions.ts";
import { ApiVersions } from "../../protocol/apis/api-versions.ts";
import { ListGroups } from "../../protocol/apis/list-groups.ts";
import { ShareFetch } from "../../protocol/apis/share-fetch.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { brokerIdAt, readNumericConfig } from "./configs.ts";
import { type ClusterContext, reachableNodes } from "./context.ts";
import { ok, problem, type Verdict, warning } from "./finding.ts";
import { countBrokers } from "./offsets-topic.ts";
import { checkPartitions, loadTopics } from "./partitions.ts";

const STATE_TOPIC = "__share_group_state";
const FACTOR = "share.coordinator.state.topic.replication.factor";

/** Without its state topic, a share consumer joins its group, gets no partitions, and is never told why. */
export async function checkShareGroups(context: ClusterContext): Promise<Verdict[]> {
  const { node, metadata, versions } = context.bootstrap;
  if (versions.maxVersion(ShareFetch) === undefined) return [];
  const [topic] = await loadTopics(context, [STATE_TOPIC]);
  if (topic?.errorCode === errorCodes.NONE) return checkPartitions(context, topic, "Acknowledgements");
  // Most clusters have no share groups, so what ACLs hide from this check is not worth a warning.
  if (topic?.errorCode !== errorCodes.UNKNOWN_TOPIC_OR_PARTITION) return [];
  const id = await brokerIdAt(context, node, metadata.brokers[0]?.nodeId ?? 0);
  if (id === undefined) return [];
  const factor = await readNumericConfig(context, node, { type: "broker", name: String(id) }, FACTOR);
  if (factor instanceof KafkaError) return [];

  if (!(await isTurnedOn(context))) return [ok("Share groups are turned off: the feature share.version is 0.")];

  const brokers = await countBrokers(context);
  if (factor <= brokers) return [ok(`${STATE_TOPIC} does not exist yet. The first share group will create it.`)];
  const [waiting] = await shareGroupIds(context);
  return [
    (waiting === undefined ? warning : problem)(
      `Share groups cannot work: ${STATE_TOPIC} cannot be created, since ${FACTOR} is ${factor}, and the cluster has ` +
        `${counted(brokers, "broker")}. ${waiting === undefined ? "None exists yet." : `"${waiting}" gets no records.`}`,
      `Set ${FACTOR}=${brokers} and share.coordinator.state.topic.min.isr=1 on every broker and restart it, ` +
        `or start ${factor - brokers} more.`,
    ),
  ];
}

async function isTurnedOn({ cluster, bootstrap }: ClusterContext): Promise<boolean> {
  const answer = await cluster.network.send(bootstrap.node, ApiVersions, CLIENT_SOFTWARE, {
    maxVersion: OPENING_VERSION,
  });
  return answer.finalizedFeatures.some(({ name, maxVersionLevel }) => name === "share.version" && maxVersionLevel > 0);
}

async function shareGroupIds(context: ClusterContext): Promise<string[]> {
  const answers = reachableNodes(context).map((node) =>
    context.cluster.network.send(node, ListGroups, { typesFilter: ["share"] }),
  );
  return (await Promise.all(answers)).flatMap(({ groups }) => groups.map(({ groupId }) => groupId)).sort();
}
