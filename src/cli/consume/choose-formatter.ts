import { usageError } from "../flags.ts";
import { defaultFormatter } from "../format/default.ts";
import type { Formatter } from "../format/formatter.ts";
import { formatJson } from "../format/json.ts";
import { offsetsTopicFormatter } from "../format/offsets-topic.ts";
import { offsetsRecordJson } from "../format/offsets-topic-json.ts";
import { groupMetadataText, offsetCommitText } from "../format/offsets-topic-text.ts";
import { forTerminal } from "../format/terminal.ts";
import { parsePairs, readPropertiesFile } from "../properties.ts";
import type { ConsumeFlags } from "./flags.ts";

const FORMATTER_FLAGS = [
  "formatter",
  "formatter-property",
  "formatter-config",
  "key-deserializer",
  "value-deserializer",
] as const;

const PACKAGE = /^(?:kafka\.tools|org\.apache\.kafka\.tools\.consumer|kafka\.coordinator(?:\.group)?)\./;

type Warn = (message: string) => void;

/** By class name, without the package. */
const FORMATTERS = new Map<string, (properties: Record<string, string>, warn: Warn) => Formatter>(
  Object.entries({
    DefaultMessageFormatter: defaultFormatter,
    // LoggingMessageFormatter only adds a log line at INFO, which Kafka's tools do not show.
    LoggingMessageFormatter: defaultFormatter,
    NoOpMessageFormatter: () => () => {},
    OffsetsMessageFormatter: (_, warn) => offsetsTopicFormatter("OffsetCommit", offsetsRecordJson, warn),
    GroupMetadataMessageFormatter: (_, warn) => offsetsTopicFormatter("GroupMetadata", offsetsRecordJson, warn),
    GroupMetadataManager$OffsetsMessageFormatter: (_, warn) =>
      offsetsTopicFormatter("OffsetCommit", offsetCommitText, warn),
    GroupMetadataManager$GroupMetadataMessageFormatter: (_, warn) =>
      offsetsTopicFormatter("GroupMetadata", groupMetadataText, warn),
  }),
);

export function chooseFormatter(flags: ConsumeFlags, warn: Warn): Formatter {
  if (flags.json) {
    const other = FORMATTER_FLAGS.find((name) => flags[name] !== undefined);
    if (other) throw usageError(`--json prints every field as it is stored, so it cannot be given with --${other}.`);
    return formatJson;
  }
  // Users escape the "$" with a backslash. Inside single quotes, and on Windows, the shell leaves that backslash in.
  const name = (flags.formatter ?? "DefaultMessageFormatter").replace(PACKAGE, "").replace("\\$", "$");
  const create = FORMATTERS.get(name);
  if (!create) throw usageError(explainUnknown(name));
  const properties = {
    ...readPropertiesFile(flags["formatter-config"]),
    ...(flags["key-deserializer"] && { "key.deserializer": flags["key-deserializer"] }),
    ...(flags["value-deserializer"] && { "value.deserializer": flags["value-deserializer"] }),
    ...parsePairs("--formatter-property", flags["formatter-property"]),
  };
  const format = create(properties, warn);
  return process.stdout.isTTY ? forTerminal(format) : format;
}

function explainUnknown(name: string): string {
  if (name === "GroupMetadataManager") {
    return 'The name after --formatter ends before its "$", which the shell took for a variable. Put it in single quotes.';
  }
  const names = [...FORMATTERS.keys()].map((each) => `\n  ${each}`).join("");
  return `--formatter takes one of these, as no Java class can be loaded here. For another format, pipe --json into a program.${names}`;
}
