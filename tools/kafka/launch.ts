import type { Backend } from "./backend.ts";
import { canProvideJars } from "./jars.ts";
import { jvmBackend } from "./jvm.ts";
import { LATEST, type Plan } from "./plan.ts";

const GET_JAVA = "put Java 17 or later and Maven on the PATH (Debian: apt-get install default-jdk-headless maven)";

/** This machine has neither Docker nor Java, and KAFKA_WIRE_CLUSTER demands neither. */
export class NoWayToRunKafka extends Error {}

/** Prefers a container. KAFKA_WIRE_CLUSTER=container or =jvm forbids the other, so CI knows which it tested. */
export async function launch(plan: Plan): Promise<Backend> {
  const only = process.env.KAFKA_WIRE_CLUSTER || undefined;
  if (only !== undefined && only !== "container" && only !== "jvm") {
    throw new Error(`KAFKA_WIRE_CLUSTER must be "container" or "jvm", not "${only}".`);
  }
  const canUseJvm = () => only !== "container" && canProvideJars(plan.version);
  const failure = (remedy: string, cause?: unknown) =>
    new Error(`Cannot start Kafka ${plan.version}${only ? ` with KAFKA_WIRE_CLUSTER=${only}` : ""}: ${remedy}.`, {
      cause,
    });

  if (fitsContainer(plan) && only !== "jvm") {
    // Loaded late: testcontainers takes most of a second to import, and every test file imports this module.
    const { containerBackend, dockerAnswers } = await import("./container.ts");
    if (await dockerAnswers()) {
      try {
        return await containerBackend(plan);
      } catch (error) {
        if (!canUseJvm()) throw failure(`${error.message}. To do without a container, ${GET_JAVA}`, error);
        console.error(`Using the local JVM, since the container failed: ${error.message}.`);
      }
    }
  }
  if (canUseJvm()) return jvmBackend(plan);
  if (fitsContainer(plan)) {
    const error = failure(`either start a Docker engine, or ${GET_JAVA}`);
    throw only ? error : new NoWayToRunKafka(error.message);
  }
  throw failure(`only one broker of ${LATEST} with one public port runs in a container, so ${GET_JAVA}`);
}

/** An older image lacks some of the tools that the tests run in it. */
function fitsContainer({ version, quorum, brokers, exposesEveryPort, spareController }: Plan): boolean {
  const hasOnePublicPort = !exposesEveryPort && Object.keys(brokers[0].listeners).length === 0;
  const isOneProcess = quorum.kind === "combined" && !spareController;
  return version === LATEST && isOneProcess && hasOnePublicPort && brokers[0].logDirs === 1;
}
