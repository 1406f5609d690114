import { hasCode } from "../../common/errors.ts";
import { AdminClient, KafkaError } from "../../index.ts";
import { defineCommand } from "../command.ts";
import { clientConfig } from "../connection.ts";
import { printDiagnostic } from "../stderr.ts";
import { alter, create, deleteTopics } from "./change.ts";
import { chooseTopics } from "./choose.ts";
import { describe } from "./describe.ts";
import { FLAGS, FOOTER, RETIRED } from "./flags.ts";
import { type Choice, type Options, parseOptions } from "./options.ts";
import { Report } from "./report.ts";

/** Word for word as in Kafka's tool, which prints it only with `--if-exists`. */
const ID_NOTICE =
  "Only topic id will be used when both --topic and --topic-id are specified and topicId is not Uuid.ZERO_UUID";

export const topics = defineCommand(
  { usage: "topics --bootstrap-server <host:port> <action> [flags]", flags: FLAGS, retired: RETIRED, footer: FOOTER },
  async (flags) => {
    const options = parseOptions(flags);
    const admin = new AdminClient(clientConfig(flags));
    const report = new Report(flags);
    if (flags["delete-config"])
      printDiagnostic("--delete-config does nothing, as in Kafka's tool. Use kafka-wire configs.");
    try {
      if (flags["if-exists"] && flags["topic-id"] && flags.topic !== undefined) await report.notice(ID_NOTICE);
      await act(admin, options, report);
    } catch (error) {
      if (!(error instanceof KafkaError) || hasCode(error, "OUTPUT_FAILED")) throw error;
      await report.failWith([error]);
    } finally {
      await admin.close(0);
    }
    return report.status;
  },
);

function act(admin: AdminClient, options: Options, report: Report): Promise<void> {
  switch (options.action) {
    case "list":
      return list(admin, options.choice, report);
    case "describe":
      return describe(admin, options, report);
    case "create":
      return create(admin, options, report);
    case "alter":
      return alter(admin, options, report);
    case "delete":
      return deleteTopics(admin, options.choice, report);
  }
}

async function list(admin: AdminClient, choice: Choice, report: Report): Promise<void> {
  const chosen = await chooseTopics(admin, choice, report);
  const objects = chosen.map(({ name: topic, topicId, isInternal }) => ({ topic, topicId, isInternal }));
  // With no topics, Kafka's tool prints an empty line.
  await report.print(objects, () => (chosen.length === 0 ? [[]] : chosen.map(({ name }) => [name])));
}
