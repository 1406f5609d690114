import type { AdminClient, NewPartitions } from "../../index.ts";
import { errorIn, errorJson, outcomesOf } from "../outcomes.ts";
import { chooseTopics } from "./choose.ts";
import type { AlterOptions, Choice, CreateOptions } from "./options.ts";
import type { Report } from "./report.ts";

/** Word for word as in Kafka's tool. */
const COLLISION_WARNING =
  "WARNING: Due to limitations in metric names, topics with a period ('.') or underscore ('_') could collide. " +
  "To avoid issues it is best to use either, but not both.";

export async function create(admin: AdminClient, { topic, mayExist }: CreateOptions, report: Report): Promise<void> {
  if (/[._]/.test(topic.name)) await report.notice(COLLISION_WARNING);
  const [createError] = (await outcomesOf(admin.createTopics([topic]))).map(errorIn);
  const error = mayExist && createError?.code === "TOPIC_ALREADY_EXISTS" ? undefined : createError;
  await report.print([{ topic: topic.name, created: !createError, error: errorJson(error) }], () =>
    createError ? [] : [[`Created topic ${topic.name}.`]],
  );
  await report.failWith([error]);
}

export async function alter(admin: AdminClient, options: AlterOptions, report: Report): Promise<void> {
  const names = (await chooseTopics(admin, options.choice, report)).map(({ name }) => name);
  const changes = await newPartitions(admin, names, options);
  const say = (name: string) => `Topic ${name} now has ${options.partitions} partitions.`;
  await reportEach("altered", names, admin.createPartitions(changes), say, report);
}

async function newPartitions(admin: AdminClient, names: string[], options: AlterOptions): Promise<NewPartitions[]> {
  const { partitions, assignments } = options;
  if (!assignments) return names.map((name) => ({ name, partitions }));
  return (await admin.describeTopics(names)).map(({ name, partitions: { length } }) => ({
    name,
    partitions,
    // If there are no partitions to add, let the broker report the error.
    assignments: length < partitions ? assignments.slice(length) : undefined,
  }));
}

export async function deleteTopics(admin: AdminClient, choice: Choice, report: Report): Promise<void> {
  const names = (await chooseTopics(admin, choice, report)).map(({ name }) => name);
  await reportEach("deleted", names, admin.deleteTopics(names), (name) => `Deleted topic ${name}.`, report);
}

async function reportEach(
  verb: string,
  names: string[],
  call: Promise<unknown[]>,
  say: (name: string) => string,
  report: Report,
): Promise<void> {
  const errors = (await outcomesOf(call)).map(errorIn);
  await report.print(names.map((topic, at) => ({ topic, [verb]: !errors[at], error: errorJson(errors[at]) })));
  for (const name of names.filter((_, at) => !errors[at])) report.changed(say(name));
  await report.failWith(errors);
}
