import { didYouMean } from "../common/nearest.ts";
import { VERSION } from "../common/version.ts";
import { columns, usageError } from "./flags.ts";

interface Command {
  summary: string;
  /** Imports the command, so that only the one that runs is loaded. The loaded function returns the exit status. */
  load(): Promise<(args: string[]) => Promise<number>>;
}

const COMMANDS = new Map<string, Command>(
  Object.entries({
    consume: {
      summary: "Print the records of topics, as kafka-console-consumer does",
      load: async () => (await import("./consume/index.ts")).consume,
    },
    produce: {
      summary: "Write lines to a topic, as kafka-console-producer does",
      load: async () => (await import("./produce/index.ts")).produce,
    },
    topics: {
      summary: "List, create, describe, alter and delete topics, as kafka-topics does",
      load: async () => (await import("./topics/index.ts")).topics,
    },
    groups: {
      summary: "Show groups and their lag, and reset their offsets, as kafka-consumer-groups does",
      load: async () => (await import("./groups/index.ts")).groups,
    },
    offsets: {
      summary: "Print the offsets of partitions, as kafka-get-offsets does",
      load: async () => (await import("./offsets/index.ts")).offsets,
    },
    configs: {
      summary: "Show and change configs, quotas and SCRAM users, as kafka-configs does",
      load: async () => (await import("./configs/index.ts")).configs,
    },
    acls: {
      summary: "List, add and remove ACLs, as kafka-acls does",
      load: async () => (await import("./acls/index.ts")).acls,
    },
    "delete-records": {
      summary: "Delete the records before an offset, as kafka-delete-records does",
      load: async () => (await import("./delete-records/index.ts")).deleteRecords,
    },
    "dump-log": {
      summary: "Print and check a broker's log segments and indexes, as kafka-dump-log does",
      load: async () => (await import("./dump-log/index.ts")).dumpLog,
    },
    "share-consume": {
      summary: "Print the records of a topic as a member of a share group, as kafka-console-share-consumer does",
      load: async () => (await import("./share-consume/index.ts")).shareConsume,
    },
    "share-groups": {
      summary: "Show share groups and their lag, and reset their offsets, as kafka-share-groups does",
      load: async () => (await import("./share-groups/index.ts")).shareGroups,
    },
    transactions: {
      summary: "Show transactions, and find and abort hanging ones, as kafka-transactions does",
      load: async () => (await import("./transactions/index.ts")).transactions,
    },
    "reassign-partitions": {
      summary: "Move replicas between brokers and directories, as kafka-reassign-partitions does",
      load: async () => (await import("./reassign-partitions/index.ts")).reassignPartitions,
    },
    "leader-election": {
      summary: "Elect the leaders of partitions, as kafka-leader-election does",
      load: async () => (await import("./leader-election.ts")).leaderElection,
    },
    "log-dirs": {
      summary: "Show the size of each replica on disk, as kafka-log-dirs does",
      load: async () => (await import("./log-dirs.ts")).logDirs,
    },
    doctor: {
      summary: "Find out why a client cannot connect or commit",
      load: async () => (await import("./doctor/index.ts")).doctor,
    },
    broker: {
      summary: "Run an in-memory Kafka, for tests in any language",
      load: async () => (await import("./broker/index.ts")).broker,
    },
    capture: {
      summary: "Stand between any client and a cluster, and record what they say",
      load: async () => (await import("./debug/capture.ts")).capture,
    },
    decode: {
      summary: "Print the requests and responses in a capture",
      load: async () => (await import("./debug/decode.ts")).decode,
    },
    report: {
      summary: "Write a page that says what went wrong in a capture",
      load: async () => (await import("./debug/report.ts")).report,
    },
    redact: {
      summary: "Copy a capture without its secrets and records, so that it can be shared",
      load: async () => (await import("./debug/redact.ts")).redact,
    },
    replay: {
      summary: "Answer a client from a capture, with no broker",
      load: async () => (await import("./debug/replay.ts")).replay,
    },
    schema: {
      summary: "Print every API's fields and the error table, as JSON",
      load: async () => (await import("./debug/schema.ts")).schema,
    },
    conform: {
      summary: "Test a codec in any language against the vectors",
      load: async () => (await import("./debug/conform.ts")).conform,
    },
  }),
);

const HELP = `Usage: kafka-wire <command> [flags]

${columns([...COMMANDS].map(([name, { summary }]) => [name, summary]))}

"kafka-wire <command> --help" lists a command's flags; "kafka-wire --version" prints the version.`;

export async function run([name, ...args]: string[]): Promise<number> {
  if (name === undefined) {
    console.error(HELP);
    return 1;
  }
  if (["--help", "-h", "help", "--version"].includes(name)) {
    console.log(name === "--version" ? VERSION : HELP);
    return 0;
  }
  const command = COMMANDS.get(name);
  if (command) return (await command.load())(args);
  if (name.startsWith("-"))
    throw usageError(`The command comes first: ${[...COMMANDS.keys()].join(", ")}. See --help.`);
  throw usageError(`There is no command "${name}".${suggest(name) || " See --help."}`);
}

function suggest(typed: string): string {
  // Drop the words that only Kafka's scripts have: "kafka-consumer-groups" is nearer to "consume" than to "groups".
  const name = typed.replace(/\.(?:sh|bat)$/, "").replace(/^(?:kafka-)?(?:console-|consumer-|get-)?(?=.)/, "");
  return didYouMean(name, COMMANDS.keys());
}
