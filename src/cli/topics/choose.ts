import type { AdminClient, TopicListing } from "../../index.ts";
import { missingTopic } from "../missing-topic.ts";
import { explainNoMatch } from "./filter.ts";
import type { Choice } from "./options.ts";
import type { Report } from "./report.ts";

/**
 * The topics that the flags select, sorted by name. With `mustExist`, it reports a failure if there are none, and for
 * each named topic that is missing.
 */
export async function chooseTopics(admin: AdminClient, choice: Choice, report: Report): Promise<TopicListing[]> {
  const { filter, topicId, listInternal, mustExist } = choice;
  const all = await admin.listTopics({ listInternal });
  const chosen = all.filter((topic) => (topicId ? topic.topicId === topicId : (filter?.matches(topic.name) ?? true)));
  if (!mustExist) return chosen;

  const names = all.map(({ name }) => name);
  if (chosen.length > 0) {
    for (const name of filter?.names.filter((each) => !names.includes(each)) ?? []) {
      await report.fail(missingTopic(name, names).message, `Topic '${name}' does not exist as expected`);
    }
  } else if (topicId) {
    await report.fail(`No topic has the id ${topicId}.`, `TopicId '${topicId}' does not exist as expected`);
  } else if (filter?.text === "") {
    // Most likely an unset shell variable. Kafka's tool succeeds here.
    await report.fail("--topic is empty, so it matches no topic.", "Topic '' does not exist as expected");
  } else if (filter) {
    await report.fail(explainNoMatch(filter, names), `Topic '${filter.text}' does not exist as expected`);
  }
  return chosen;
}
