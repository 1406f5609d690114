// `npm start`: two consumers share a topic of orders, on a Kafka of our own or on the one that you name.
// Ours is a real one where there is Docker or Java, and otherwise the in-memory one.
import { parseArgs } from "node:util";
import { InMemoryKafka } from "kafka-wire/testing";
import { startCluster } from "../tools/kafka/index.ts";
import { NoWayToRunKafka } from "../tools/kafka/launch.ts";
import { tour } from "./demo-tour.ts";

const USAGE = "Usage: npm start [-- --bootstrap-server HOST:PORT]";
const TIME_LIMIT_MS = 60_000;

function readFlags() {
  try {
    return parseArgs({ options: { "bootstrap-server": { type: "string" }, help: { type: "boolean" } } }).values;
  } catch (error) {
    console.error(`${error.message}\n${USAGE}`);
    process.exit(2);
  }
}

/** Runs the tour so that Ctrl-C lets it clean up first. */
async function interruptibleTour(servers: string): Promise<void> {
  const stop = new AbortController();
  const interrupt = (exitCode: number) => () => {
    process.exitCode = exitCode;
    stop.abort(new Error("Interrupted."));
  };
  // Not `once`: Ctrl-C comes from the terminal, and again from npm.
  process.on("SIGINT", interrupt(130)).on("SIGTERM", interrupt(143));
  const giveUp = () => stop.abort(new Error(`The demo did not finish within ${TIME_LIMIT_MS / 1000} s.`));
  setTimeout(giveUp, TIME_LIMIT_MS).unref();
  await tour(servers, stop.signal).catch((error) => {
    throw error.code === "ABORTED" ? stop.signal.reason : error;
  });
}

async function startKafka() {
  try {
    const { version, bootstrapServers, stop } = await startCluster();
    return { name: `Real Kafka ${version}`, bootstrapServers, stop };
  } catch (error) {
    if (!(error instanceof NoWayToRunKafka)) throw error;
    console.log("There is no Docker, and no Java with Maven, so this is not real Kafka but its test double.");
    const kafka = new InMemoryKafka();
    return { name: "The in-memory Kafka", bootstrapServers: await kafka.listen(), stop: () => kafka.close() };
  }
}

async function main(): Promise<void> {
  const { help, "bootstrap-server": servers } = readFlags();
  if (help) return console.log(USAGE);
  if (servers !== undefined) return interruptibleTour(servers);

  console.log("Starting Kafka...");
  const cluster = await startKafka();
  try {
    console.log(`${cluster.name} is up on ${cluster.bootstrapServers}.`);
    await interruptibleTour(cluster.bootstrapServers);
  } finally {
    await cluster.stop();
    console.log("Stopped Kafka.");
  }
}

// A reader that has gone, as with `| head`, must not keep the topic from being deleted.
process.stdout.on("error", () => {});

await main().catch((error) => {
  console.error(error.message);
  process.exitCode ||= 1;
});
