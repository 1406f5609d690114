import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Janitor } from "./janitor.ts";
import { type KafkaVersion, LATEST } from "./plan.ts";

const ARTIFACTS: Record<KafkaVersion, string[]> = {
  "4.4.0": ["org.apache.kafka:kafka_2.13:4.4.0", "org.apache.kafka:kafka-tools:4.4.0"],
  "3.9.1": ["org.apache.kafka:kafka_2.13:3.9.1"],
  "2.8.2": ["org.apache.kafka:kafka_2.13:2.8.2"],
  // Its own ZooKeeper, 3.4, cannot connect on Java 14 and later.
  "2.1.1": ["org.apache.kafka:kafka_2.12:2.1.1", "org.apache.zookeeper:zookeeper:3.5.9"],
};
const LOGGER = ["org.slf4j:slf4j-api:1.7.36", "org.slf4j:slf4j-simple:1.7.36"];

// On Windows, mvn is a batch file.
const shell = process.platform === "win32";

/** Whether there is a JVM, and either Maven or the jars of this version and of the tools. */
export function canProvideJars(version: KafkaVersion): boolean {
  const runs = (command: string) => spawnSync(command, ["-version"], { shell }).status === 0;
  return runs("java") && ([version, LATEST].every((each) => existsSync(jarDirectory(each))) || runs("mvn"));
}

/** The class path of a Kafka version, which is downloaded on first use. */
export async function kafkaClasspath(version: KafkaVersion): Promise<string> {
  const directory = await cachedDownload(`kafka-${version}`, async (cwd, maven) => {
    await writeFile(join(cwd, "pom.xml"), pom([...ARTIFACTS[version], ...LOGGER]));
    await maven("dependency:copy-dependencies", "-DoutputDirectory=jars");
    const jars = join(cwd, "jars");
    for (const jar of await readdir(jars)) {
      // A second logging binding would win over slf4j-simple and, unconfigured, log nothing.
      if (/^slf4j-(log4j12|reload4j)/.test(jar)) await rm(join(jars, jar));
    }
    return jars;
  });
  return join(directory, "*");
}

function cacheDirectory(): string {
  const { XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  const usual = join(homedir(), process.platform === "darwin" ? "Library/Caches" : ".cache");
  return join(XDG_CACHE_HOME || LOCALAPPDATA || usual, "kafka-wire");
}

function jarDirectory(version: string): string {
  return join(cacheDirectory(), `kafka-${version}`);
}

/**
 * A directory in the user's cache. If it is missing, `download` makes it in `cwd` and gives its path. A rename then
 * moves it into place, so the cache holds all of it or none.
 */
export async function cachedDownload(
  name: string,
  download: (cwd: string, maven: (...args: string[]) => Promise<void>) => Promise<string>,
): Promise<string> {
  const directory = join(cacheDirectory(), name);
  if (existsSync(directory)) return directory;
  console.error(`Downloading ${name} with Maven, once, into ${directory}`);
  await mkdir(cacheDirectory(), { recursive: true });
  const cwd = await mkdtemp(join(cacheDirectory(), "download-"));
  const janitor = new Janitor(cwd);
  try {
    const made = await download(cwd, async (...args) => {
      const maven = janitor.watch(spawn("mvn", ["-B", "-q", ...args], { cwd, shell }));
      const [out, err, [status]] = await Promise.all([text(maven.stdout), text(maven.stderr), once(maven, "close")]);
      if (status !== 0) throw new Error(`Maven could not download ${name}:\n${out}${err}`);
    });
    await rename(made, directory).catch((error) => {
      // Another process may have finished the same download first.
      if (!existsSync(directory)) throw error;
    });
    return directory;
  } finally {
    await janitor.sweep();
  }
}

export function pom(artifacts: string[]): string {
  const coordinates = (artifact: string) => {
    const [group, name, version] = artifact.split(":");
    return `<groupId>${group}</groupId><artifactId>${name}</artifactId><version>${version}</version>`;
  };
  return `<project>
    <modelVersion>4.0.0</modelVersion>${coordinates("kafka-wire:jars:1")}
    <dependencies>${artifacts.map((each) => `<dependency>${coordinates(each)}</dependency>`).join("")}</dependencies>
  </project>`;
}
