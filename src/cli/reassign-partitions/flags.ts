import type { Flag, FlagValues } from "../flags.ts";
import { TOOL_FLAGS } from "../tool.ts";

export const FLAGS = {
  ...TOOL_FLAGS,
  generate: { help: "Propose a plan that spreads topics over brokers. It changes nothing" },
  execute: { help: "Start a plan" },
  verify: { help: "Show how far a plan is, and remove the throttles once nothing moves" },
  cancel: { help: "Stop a plan's moves, and remove the throttles" },
  list: { help: "List the partitions that are moving" },
  "topics-to-move-json-file": { value: "file", help: 'The topics for --generate: {"topics": [{"topic": "a"}]}' },
  "broker-list": { value: "0,1,2", help: "The brokers for --generate" },
  "disable-rack-aware": { help: "Generate without regard to racks" },
  "reassignment-json-file": { value: "file", help: "The plan; see below" },
  throttle: { value: "bytes/s", help: "Limit the copying between brokers" },
  "replica-alter-log-dirs-throttle": { value: "bytes/s", help: "Limit the copying between a broker's directories" },
  additional: { help: "Execute beside other moves, or change a running plan's throttle" },
  "disallow-replication-factor-change": { help: "Refuse to change the number of replicas of a partition" },
  "preserve-throttles": { help: "Leave the throttles as they are" },
  timeout: { value: "ms", help: "How long a move between directories may take to start; 10000 by default" },
} as const satisfies Record<string, Flag>;

export type Flags = FlagValues<typeof FLAGS>;

export const ACTIONS_BY_FLAG = {
  "topics-to-move-json-file": ["generate"],
  "broker-list": ["generate"],
  "disable-rack-aware": ["generate"],
  "reassignment-json-file": ["execute", "verify", "cancel"],
  throttle: ["execute"],
  "replica-alter-log-dirs-throttle": ["execute"],
  additional: ["execute"],
  "disallow-replication-factor-change": ["execute"],
  "preserve-throttles": ["verify", "cancel"],
  timeout: ["execute", "cancel"],
};

export const FOOTER = `A plan names each partition's brokers, the preferred leader first. "log_dirs" may be left out:
  {"version": 1, "partitions": [{"topic": "a", "partition": 0, "replicas": [1, 2], "log_dirs": ["/data/b", "any"]}]}

Examples, each after "kafka-wire reassign-partitions --bootstrap-server localhost:9092":
  --generate --topics-to-move-json-file topics.json --broker-list 1,2,3 --json | jq .proposed > plan.json
  --execute --reassignment-json-file plan.json --throttle 50000000
  --verify --reassignment-json-file plan.json`;
