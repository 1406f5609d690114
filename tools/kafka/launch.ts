import type { Backend } from "./backend.ts";
import { canProvideJars } from "./jars.ts";
import { jvmBackend } from "./jvm.ts";
import type { Plan } from "./plan.ts";

/** Prefers a container. KAFKA_WIRE_CLUSTER=container or =jvm forbids the other, so CI knows which it tested. */
export async function launch(plan: Plan): Promise<Backend> {
  const only = process.env.KAFKA_WIRE_CLUSTER || undefined;
  if (only !== undefined && only !== "container" && only !== "jvm") {
    throw new Error(`KAFKA_WIRE_CLUSTER must be "container" or "jvm", not "${only}".`);
  }
  const fitsContainer = plan.quorum.kind === "combined" && Object.keys(plan.brokers[0].listeners).length === 0;
  if (fitsContainer && only !== "jvm") {
    // Loaded late: testcontainers takes most of a second to import, and every test file imports this module.
    const { containerBackend, dockerAnswers } = await import("./container.ts");
    if (await dockerAnswers()) return containerBackend(plan);
  }
  if (only !== "container" && canProvideJars(plan.version)) return jvmBackend(plan);

  const jvm = "put Java 17 or later and Maven on the PATH (Debian: apt-get install default-jdk-headless maven)";
  const remedy = fitsContainer
    ? `either start a Docker engine, or ${jvm}`
    : `several brokers, secured listeners and ZooKeeper do not run in Docker here, so ${jvm}`;
  throw new Error(`Cannot start Kafka ${plan.version}${only ? ` with KAFKA_WIRE_CLUSTER=${only}` : ""}: ${remedy}.`);
}
