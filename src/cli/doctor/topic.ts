import { throwIfError } from "../../cluster/broker-error.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { missingTopic } from "../missing-topic.ts";
import { isAllowed } from "./acls.ts";
import type { ClusterContext } from "./context.ts";
import { problem, type Verdict, warning } from "./finding.ts";
import { checkPartitions, loadTopics } from "./partitions.ts";

export async function checkTopic(context: ClusterContext, name: string): Promise<Verdict[]> {
  const [topic] = await loadTopics(context, [name]);
  if (
    !topic ||
    topic.errorCode === errorCodes.UNKNOWN_TOPIC_OR_PARTITION ||
    topic.errorCode === errorCodes.INVALID_TOPIC_EXCEPTION
  ) {
    const existing = (await loadTopics(context, null)).flatMap((each) => each.name ?? []);
    return [
      problem(missingTopic(name, existing).message, "Check the name, or create it with kafka-wire topics --create."),
    ];
  }
  if (topic.errorCode === errorCodes.TOPIC_AUTHORIZATION_FAILED) {
    const fix = "Allow it Read on the topic to consume, or Write to produce, with kafka-wire acls.";
    return [problem(`This client may not see topic "${name}".`, fix)];
  }
  throwIfError(topic.errorCode, { what: "Metadata", node: context.bootstrap.node, topic: name });

  const verdicts = await checkPartitions(context, topic, "Writes with acks=all");
  if (!isAllowed(topic.topicAuthorizedOperations, "Read")) {
    // With no group given, the client may be a producer, so a missing Read permission is only a warning.
    const judge = context.groupId === undefined ? warning : problem;
    const message = `This client may not read ${name}, so it can neither fetch from it nor commit its offsets.`;
    verdicts.push(judge(message, "To consume, allow it Read on the topic, with kafka-wire acls."));
  }
  if (!isAllowed(topic.topicAuthorizedOperations, "Write")) {
    verdicts.push(
      warning(
        `This client may not write to ${name}.`,
        "To produce, allow it Write on the topic, with kafka-wire acls.",
      ),
    );
  }
  return verdicts;
}
