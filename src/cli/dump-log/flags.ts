import type { Flag, FlagValues } from "../flags.ts";

const FLAGS = {
  files: { value: "a,b", help: "The files, with commas. Or name them with no flag" },
  "deep-iteration": { help: "Also print a line for each record" },
  "print-data-log": { help: "Also print keys and values. Every decoder implies this" },
  "skip-record-metadata": { help: "Print only keys and values in those lines" },
  "offsets-decoder": { help: "Decode __consumer_offsets" },
  "transaction-log-decoder": { help: "Decode __transaction_state" },
  "share-group-state-decoder": { help: "Decode __share_group_state" },
  "key-decoder-class": {
    value: "class",
    optional: true,
    help: "StringDecoder (the default), IntegerDecoder or LongDecoder",
  },
  "value-decoder-class": { value: "class", optional: true, help: "The same for values" },
  "max-bytes": { value: "n", help: "Read only the batches in the first n bytes of each segment" },
  "verify-index-only": { help: "Check indexes against their segments, and do not print them" },
  "index-sanity-check": { help: "Check only the size and the order of indexes" },
  json: { help: "Print one JSON object a line" },
  "max-message-size": { value: "n" },
} as const satisfies Record<string, Flag>;

export type Flags = FlagValues<typeof FLAGS>;

const USE_KAFKAS = "use Kafka's kafka-dump-log. --deep-iteration shows the batches and control records of any log.";

export const DUMP_LOG = {
  usage: "dump-log [flags] <files>",
  flags: FLAGS,
  operands: Number.POSITIVE_INFINITY,
  unsupported: { "cluster-metadata-decoder": USE_KAFKAS, "remote-log-metadata-decoder": USE_KAFKAS },
  footer: `It reads .log, .checkpoint, .index, .timeindex, .txnindex and .snapshot files, and needs no broker.
The exit status is 1 if one is damaged. Not offered: --cluster-metadata-decoder, --remote-log-metadata-decoder.

Examples:
  kafka-wire dump-log --files orders-0/00000000000000000000.log --print-data-log
  kafka-wire dump-log --offsets-decoder --json __consumer_offsets-7/*.log
  kafka-wire dump-log --verify-index-only orders-0/*index`,
};
