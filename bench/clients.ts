import { readFileSync } from "node:fs";

export interface Client {
  title: string;
  /** The file in clients/, and the function in it. */
  module: string;
  style: string;
  isPeer: boolean;
  lacks?: string[];
}

const { dependencies } = JSON.parse(readFileSync(new URL("package.json", import.meta.url), "utf8"));

function ours(name: string, style: string): Client {
  return { title: `kafka-wire, \`${name}\``, module: "kafka-wire", style, isPeer: false };
}

function peer(name: string, module: string, style: string): Client {
  return { title: `${name} ${dependencies[name]}`, module, style, isPeer: true };
}

export const CONSUMERS: Record<string, Client> = {
  poll: ours("poll", "poll"),
  iterate: ours("for await", "iterate"),
  run: ours("run", "run"),
  kafkajs: { ...peer("kafkajs", "kafkajs", "eachBatch"), lacks: ["lz4", "zstd"] },
  platformatic: peer("@platformatic/kafka", "platformatic", "stream"),
  "kafka-ts": peer("kafka-ts", "kafka-ts", "onBatch"),
};

export const PRODUCERS: Record<string, Client> = {
  send: { ...ours("send", "produce"), title: "kafka-wire, `send` of arrays" },
  "send-each": { ...ours("send", "produceEach"), title: "kafka-wire, `send` of each record" },
  kafkajs: peer("kafkajs", "kafkajs", "produce"),
  platformatic: peer("@platformatic/kafka", "platformatic", "produce"),
  "kafka-ts": peer("kafka-ts", "kafka-ts", "produce"),
};
