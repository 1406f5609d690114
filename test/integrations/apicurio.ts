import { execFileSync } from "node:child_process";
import { mkdir, mkdtemp, readdir } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { vi } from "vitest";
import { Janitor } from "../../tools/kafka/janitor.ts";
import { cachedDownload } from "../../tools/kafka/jars.ts";
import { JavaProcess } from "../../tools/kafka/java-process.ts";
import { HOST } from "../../tools/kafka/plan.ts";
import { freePort } from "../../tools/kafka/ports.ts";
import { START_TIMEOUT_MS } from "../../tools/kafka/ready.ts";

const VERSION = "2.3.1.Final";
const NAME = `apicurio-registry-app-${VERSION}`;

/** Confluent's API, on a port of the registry or of a proxy. */
export const registryUrl = (port: number) => `http://${HOST}:${port}/apis/ccompat/v6`;

function apicurioHome(): Promise<string> {
  return cachedDownload(NAME, async (cwd, maven) => {
    const artifact = `io.apicurio:apicurio-registry-app:${VERSION}:tar.gz:all`;
    await maven("dependency:copy", `-Dartifact=${artifact}`, "-DoutputDirectory=.");
    await mkdir(join(cwd, "app"));
    execFileSync("tar", ["-xzf", `${NAME}-all.tar.gz`, "-C", "app"], { cwd });
    return join(cwd, "app");
  });
}

/** The Java libraries for Avro, Protobuf and JSON Schema, which come with the registry. */
export async function formatJars(): Promise<string[]> {
  const lib = join(await apicurioHome(), "lib");
  const wanted = /apache\.avro|protobuf-java|everit|org\.json|commons-validator|handy-uri|joda-time|re2j/;
  return (await readdir(lib)).filter((jar) => wanted.test(jar)).map((jar) => join(lib, jar));
}

/** Apicurio Registry, with its schemas in memory. */
export async function startApicurio() {
  const runner = join(await apicurioHome(), `${NAME}-runner.jar`);
  const port = await freePort();
  const directory = await mkdtemp(join(tmpdir(), "kafka-wire-registry-"));
  const janitor = new Janitor(directory);
  const flags = ["-XX:TieredStopAtLevel=1", `-Dquarkus.http.host=${HOST}`, `-Dquarkus.http.port=${port}`];
  const registry = new JavaProcess(janitor, directory, runner, [...flags, "-jar", runner]);
  await registry.start();
  const isListening = async () => (await registry.log()).includes("Listening on");
  await vi.waitUntil(async () => (await isListening()) || !(await registry.isRunning()), START_TIMEOUT_MS);
  if (!(await isListening())) throw new Error(`Apicurio exited while starting:\n${await registry.log()}`);
  return { port, url: registryUrl(port), stop: () => janitor.sweep() };
}
