// Installs and builds the peers in C, Java and Go. Each program gets its job from turn.ts, in the environment, and prints
// its lap as JSON.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { kafkaClasspath } from "../tools/kafka/jars.ts";
import { JAVA_FLAGS } from "../tools/kafka/java-process.ts";
import { LATEST } from "../tools/kafka/plan.ts";
import { cached } from "./cache.ts";

const sourcesOf = (peer: string) => fileURLToPath(new URL(`clients/${peer}`, import.meta.url));
const runs = (program: string, ...args: string[]) => spawnSync(program, args).status === 0;

/** Gives its output. `need` names what to install if the program is missing. */
function run(need: string, [program, ...args]: string[], cwd?: string): string {
  const { error, status, stdout, stderr } = spawnSync(program, args, { cwd, encoding: "utf8" });
  if (error) throw new Error(`The benchmark needs ${need}, and could not run ${program}: ${error.message}.`);
  if (status !== 0) throw new Error(`${program} ${args.join(" ")} failed:\n${stdout}${stderr}`);
  return stdout.trim();
}

/** Runs the command in the peer's folder, unless the output is newer than all that is there. */
function build(peer: string, output: string, need: string, command: () => string[]): void {
  const modified = (path: string) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const folder = sourcesOf(peer);
  if (readdirSync(folder).every((name) => modified(join(folder, name)) < modified(output))) return;
  console.error(`Building clients/${peer}`);
  run(need, command(), folder);
}

export async function librdkafka(): Promise<string[]> {
  const program = cached("librdkafka");
  build("librdkafka", program, "a C compiler", () => ["cc", "-O2", "main.c", "-o", program, ...librdkafkaFlags()]);
  return [program];
}

/** conda-forge has the current version, and a system's is often years old. */
function librdkafkaFlags(): string[] {
  const prefix = cached("conda");
  const [include, lib] = [join(prefix, "include"), join(prefix, "lib")];
  if (!existsSync(join(include, "librdkafka")) && runs("micromamba", "--version")) {
    console.error("Installing librdkafka from conda-forge");
    run("micromamba", ["micromamba", "create", "--yes", "--prefix", prefix, "--channel", "conda-forge", "librdkafka"]);
  }
  if (existsSync(join(include, "librdkafka"))) return [`-I${include}`, `-L${lib}`, `-Wl,-rpath,${lib}`, "-lrdkafka"];
  if (runs("pkg-config", "rdkafka"))
    return run("pkg-config", ["pkg-config", "--cflags", "--libs", "rdkafka"]).split(/\s+/);
  throw new Error(
    "The benchmark needs librdkafka. Put micromamba on the PATH, or install pkg-config and the library " +
      "(librdkafka-dev in Debian, librdkafka in Homebrew), or name the other clients with --clients.",
  );
}

export async function franzGo(): Promise<string[]> {
  const program = cached("franz-go");
  build("franz-go", program, "Go, for franz-go", () => ["go", "build", "-buildvcs=false", "-o", program]);
  return [program];
}

export async function java(mainClass: "Lap" | "Seed" = "Lap"): Promise<string[]> {
  const folder = dirname(await kafkaClasspath(LATEST));
  // Without the broker's ninety jars it starts sooner.
  const jars = readdirSync(folder).filter((name) => /^(kafka-clients|slf4j|lz4|snappy|zstd)-/.test(name));
  const classes = cached("java");
  const classpath = [...jars.map((name) => join(folder, name)), classes].join(delimiter);
  build("java", join(classes, "Lap.class"), "a JDK, 17 or later", () => [
    "javac",
    "-cp",
    classpath,
    "-d",
    classes,
    "Lap.java",
    "Seed.java",
  ]);
  return [
    "java",
    ...JAVA_FLAGS,
    // The collector that is meant for throughput.
    "-XX:+UseParallelGC",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    // The codecs unpack their native libraries there, and a turn ends too abruptly to delete them.
    `-Djava.io.tmpdir=${scratch()}`,
    ...["-cp", classpath, mainClass],
  ];
}

function scratch(): string {
  const folder = cached("java-tmp");
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  return folder;
}
