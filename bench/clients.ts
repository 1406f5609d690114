import { readFileSync } from "node:fs";
import { franzGo, java, librdkafka } from "./native.ts";
import { RUNTIMES, type Runtime } from "./runtimes.ts";

export interface Client {
  title: string;
  kind: "ours" | "javascript" | "native";
  /** For JavaScript: the file in clients/, and the function in it. */
  module?: string;
  style?: string;
  /** For another language: builds the program, and gives its command. */
  build?(): Promise<string[]>;
  /** The codecs that it does not have. */
  lacks?: string[];
}

/** A client in a race. Only ours has a runtime; the JavaScript peers are on Node 24. */
export interface Entrant extends Client {
  name: string;
  runtime?: Runtime;
}

const { dependencies } = JSON.parse(readFileSync(new URL("package.json", import.meta.url), "utf8"));

function ours(how: string, style: string): Client {
  return { title: `kafka-wire, ${how}`, kind: "ours", module: "kafka-wire", style };
}

function peer(name: string, module: string, style: string): Client {
  return { title: `${name} ${dependencies[name]}`, kind: "javascript", module, style };
}

function withoutIdempotence(name: string, module: string): Client {
  const client = peer(name, module, "produceOneWithoutIdempotence");
  return { ...client, title: `${client.title}, not idempotent` };
}

const NATIVE: Record<string, Client> = {
  librdkafka: { title: "librdkafka", kind: "native", build: librdkafka },
  java: { title: "Java", kind: "native", build: java },
  "franz-go": { title: "franz-go", kind: "native", build: franzGo },
};

export const CONSUMERS: Record<string, Client> = {
  poll: ours("`poll`", "poll"),
  iterate: ours("`for await`", "iterate"),
  run: ours("`run`", "run"),
  kafkajs: { ...peer("kafkajs", "kafkajs", "eachBatch"), lacks: ["lz4", "zstd"] },
  platformatic: peer("@platformatic/kafka", "platformatic", "stream"),
  "kafka-ts": peer("kafka-ts", "kafka-ts", "onBatch"),
  ...NATIVE,
};

export const PRODUCERS: Record<string, Client> = {
  send: ours("`send` of arrays", "produce"),
  "send-each": ours("`send` of each record", "produceEach"),
  kafkajs: { ...peer("kafkajs", "kafkajs", "produce"), lacks: ["lz4", "zstd"] },
  platformatic: peer("@platformatic/kafka", "platformatic", "produce"),
  "kafka-ts": { ...peer("kafka-ts", "kafka-ts", "produce"), lacks: ["gzip", "snappy", "lz4", "zstd"] },
  ...NATIVE,
};

/** All have `acks=all`. Two peers are not idempotent by default, so they race both ways. */
export const AWAITING_PRODUCERS: Record<string, Client> = {
  send: ours("`await send`", "produceOne"),
  kafkajs: peer("kafkajs", "kafkajs", "produceOne"),
  "kafkajs-plain": withoutIdempotence("kafkajs", "kafkajs"),
  platformatic: peer("@platformatic/kafka", "platformatic", "produceOne"),
  "platformatic-plain": withoutIdempotence("@platformatic/kafka", "platformatic"),
  "kafka-ts": peer("kafka-ts", "kafka-ts", "produceOne"),
};

function kafkajsWith(how: string, style: string): Client {
  const client = peer("kafkajs", "kafkajs", style);
  return { ...client, title: `${client.title}, ${how}` };
}

export const KEYED_CONSUMERS: Record<string, Client> = {
  run: ours("`run` in key order", "byKey"),
  kafkajs: kafkajsWith("`eachBatch` with a scheduler of our own", "byKey"),
  "kafkajs-plain": kafkajsWith("`eachMessage`", "byPartition"),
  timers: { title: "The handler alone, with no Kafka", kind: "javascript", module: "timers", style: "loops" },
};

export const SHARE_CONSUMERS: Record<string, Client> = {
  poll: ours("`poll`", "sharePoll"),
  iterate: ours("`for await`", "shareIterate"),
  run: ours("`run`", "shareRun"),
  java: NATIVE.java,
};

/** One function of clients/kafkajs.mjs, on our library and on the original. */
export function onBothKafkajs(style: string): Record<string, Client> {
  return {
    "kafkajs-api": { title: "kafka-wire/kafkajs", kind: "ours", module: "kafkajs", style },
    kafkajs: peer("kafkajs", "kafkajs", style),
  };
}

export const JAVASCRIPT_PEERS = ["kafkajs", "platformatic", "kafka-ts"];
export const PEERS = [...JAVASCRIPT_PEERS, ...Object.keys(NATIVE)];

/** Those of `names` that the flags choose, with ours once for each runtime. */
export function enter(
  clients: Record<string, Client>,
  names: string[],
  chosen: { clients: string[]; runtimes: Runtime[] },
): Entrant[] {
  return names
    .filter((name) => chosen.clients.includes(name))
    .map((name) => ({ ...clients[name], name }))
    .flatMap((client) =>
      client.kind === "ours"
        ? chosen.runtimes.map((runtime) => ({ ...client, runtime, title: `${client.title}, ${RUNTIMES[runtime]}` }))
        : client,
    );
}
