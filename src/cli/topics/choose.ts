import type { AdminClient, TopicListing } from "../../index.ts";
import { printDiagnostic } from "../stderr.ts";
import { explainNoMatch } from "./filter.ts";
import type { Choice } from "./options.ts";
import type { Report } from "./report.ts";

/** The topics that the flags select, sorted by name. Reports a failure if there are none and `mustExist` is set. */
export async function chooseTopics(admin: AdminClient, choice: Choice, report: Report): Promise<TopicListing[]> {
  const { filter, topicId, listInternal, mustExist } = choice;
  const all = await admin.listTopics({ listInternal });
  const chosen = all.filter((topic) => (topicId ? topic.topicId === topicId : (filter?.matches(topic.name) ?? true)));
  if (chosen.length > 0 || !mustExist) return chosen;

  if (topicId) {
    await report.fail(`No topic has the id ${topicId}.`, `TopicId '${topicId}' does not exist as expected`);
  } else if (filter?.text === "") {
    // Kafka's tool succeeds here.
    printDiagnostic("--topic is empty, so it matches no topic.");
  } else if (filter) {
    const names = all.map(({ name }) => name);
    await report.fail(explainNoMatch(filter, names), `Topic '${filter.text}' does not exist as expected`);
  }
  return [];
}
