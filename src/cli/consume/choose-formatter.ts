import { usageError } from "../flags.ts";
import { defaultFormatter } from "../format/default.ts";
import type { Formatter } from "../format/formatter.ts";
import { formatJson } from "../format/json.ts";
import { parsePairs, readPropertiesFile } from "../properties.ts";
import type { ConsumeFlags } from "./flags.ts";

const FORMATTER_FLAGS = [
  "formatter",
  "formatter-property",
  "formatter-config",
  "key-deserializer",
  "value-deserializer",
] as const;
const FORMATTER_CLASS =
  /^(?:kafka\.tools\.|org\.apache\.kafka\.tools\.consumer\.)?(Default|Logging|NoOp)MessageFormatter$/;

export function chooseFormatter(flags: ConsumeFlags, warn: (message: string) => void): Formatter {
  if (flags.json) {
    const other = FORMATTER_FLAGS.find((name) => flags[name] !== undefined);
    if (other) throw usageError(`--json prints every field as it is stored, so it cannot be given with --${other}.`);
    return formatJson;
  }
  const kind = FORMATTER_CLASS.exec(flags.formatter ?? "DefaultMessageFormatter")?.[1];
  if (!kind) {
    throw usageError(
      "--formatter takes DefaultMessageFormatter, LoggingMessageFormatter or NoOpMessageFormatter, as no Java class " +
        "can be loaded here. For another format, pipe --json into a program.",
    );
  }
  const properties = {
    ...readPropertiesFile(flags["formatter-config"]),
    ...(flags["key-deserializer"] && { "key.deserializer": flags["key-deserializer"] }),
    ...(flags["value-deserializer"] && { "value.deserializer": flags["value-deserializer"] }),
    ...parsePairs("--formatter-property", flags["formatter-property"]),
  };
  // All that the logging formatter adds is a line at INFO, which Kafka's tools do not show.
  return kind === "NoOp" ? () => {} : defaultFormatter(properties, warn);
}
