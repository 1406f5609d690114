import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { chooseFormatter } from "../../src/cli/consume/choose-formatter.ts";
import { CONSUME } from "../../src/cli/consume/flags.ts";
import { consume } from "../../src/cli/consume/index.ts";
import { resolveOptions } from "../../src/cli/consume/options.ts";
import { parseFlags } from "../../src/cli/flags.ts";
import { parseTime } from "../../src/cli/time.ts";
import { parseTopicPattern } from "../../src/cli/topic-pattern.ts";
import { tempFile } from "./tool-file.ts";

const directory = mkdtempSync(join(tmpdir(), "kafka-wire-cli-"));
afterAll(() => rmSync(directory, { recursive: true }));

function fileOf(content: string | Buffer): string {
  const path = join(directory, "consumer.properties");
  writeFileSync(path, content);
  return path;
}

const parseConsumeFlags = (args: string[]) => parseFlags(args, CONSUME.flags);

function resolve(line: string, ...more: string[]) {
  const flags = parseConsumeFlags(["--bootstrap-server", "localhost:9092", ...line.split(" "), ...more]);
  chooseFormatter(flags, () => {});
  return resolveOptions(flags, () => {});
}

describe("flags", () => {
  test.each([
    ["--json", "--topic <name> or --include"],
    ["--topic a --include b", "--topic and --include cannot"],
    ["--include a --partition 0", "--partition needs --topic"],
    ["--topic a --offset 1", "--offset needs --partition"],
    ["--topic a --partition 0 --offset 1 --from-beginning", "--from-beginning and --offset cannot"],
    ["--topic a --partition 0 --offset -1", "--offset takes"],
    ["--topic a --partition 0 --offset 9223372036854775808", "--offset takes"],
    ["--topic a --partition -1", "--partition takes"],
    ["--topic a --partition 0 --group g", "in no group"],
    ["--topic a --group g --command-property group.id=h", 'different groups: "g", "h"'],
    ["--topic a --from-beginning --command-property auto.offset.reset=latest", "contradicts"],
    ["--topic a --from-beginning --from-time 0", "--from-time and --from-beginning cannot"],
    ["--topic a --max-messages 1e3", "--max-messages takes a whole number"],
    ["--topic a --property a=b --formatter-property c=d", "the same flag"],
    ["--topic a --topic b", "only once"],
    ["--topic --from-beginning", "--topic needs a value"],
    ["--topic", "--topic needs a value"],
    ["--topic a --from-beginning=false", "takes no value"],
    ["--topic a b", "after --topic"],
    ["--topic a --from-begining", "Did you mean --from-beginning?"],
    ["--topic a --max 1", "Did you mean --max-messages?"],
    ["--topic a --verbose", "There is no flag --verbose. See --help."],
    ["-topc a", "no flag -topc. Did you mean --topic?"],
    ["--topic -from-beginning", "--topic needs a value"],
    ["--topic a --constructor", "no flag --constructor"],
    ["--topic a --json --property print.key=true", "--json prints every field"],
    ["--topic a --formatter com.example.Mine", "no Java class"],
    ["--topic a --formatter OffsetMessageFormatter", "\n  OffsetsMessageFormatter"],
    ["--topic a --formatter kafka.coordinator.group.GroupMetadataManager", "single quotes"],
    ["--topic a --command-config absent.properties", "Cannot read absent.properties"],
  ])("%s is refused", (line, message) => {
    expect(() => resolve(line)).toThrow(message);
  });

  test.each([
    "--command-property ssl.key.password:hunter2",
    "--command-property ssl.key.password= hunter2",
    "--password=hunter2",
    "--json=hunter2",
  ])("the complaint about %s keeps the secret", (line) => {
    expect(() => resolve(`--topic a ${line}`)).toThrow(/^(?!.*hunter2)/);
  });

  test.each([
    ["--zookeeper localhost:2181", "--bootstrap-server localhost:9092"],
    ["--blacklist a", "--include '(?!unwanted$).*'"],
  ])("%s is answered with what to type instead", async (line, message) => {
    await expect(consume(line.split(" "))).rejects.toThrow(message);
  });

  test("the examples in the help are accepted", () => {
    const examples = CONSUME.footer
      .replaceAll(/\\\n +|'/g, "")
      .split("kafka-wire consume --bootstrap-server localhost:9092 ");
    expect(examples.slice(1).map((line) => resolve(line.trim()).topics)).toEqual([
      "orders",
      "orders",
      "orders",
      "orders",
      "__consumer_offsets",
    ]);
  });

  test("old spellings mean what the new ones do", () => {
    const old =
      "--broker-list e:1 --whitelist a --property b=1 --consumer-property c=2 --consumer.config d --new-consumer";
    const current =
      "--bootstrap-server e:1 --include a --formatter-property b=1 --command-property c=2 --command-config d";
    expect(parseConsumeFlags(old.split(" "))).toEqual({
      ...parseConsumeFlags(current.split(" ")),
      "new-consumer": true,
    });
  });

  test("a flag may have one dash, as in Kafka's tools", () => {
    expect(parseConsumeFlags("-topic -a -from-beginning -property=b=1 --group=-json".split(" "))).toEqual({
      topic: "-a",
      "from-beginning": true,
      "formatter-property": ["b=1"],
      group: "-json",
    });
  });

  test.each(["kafka.coordinator", "kafka.coordinator.group"])("the text formatters are found in %s", (place) => {
    expect(resolve(`--topic a --formatter ${place}.GroupMetadataManager$OffsetsMessageFormatter`).topics).toBe("a");
  });

  test("offsets are exact, and -1 is no limit", () => {
    expect(
      resolve("--topic a --partition 0 --offset 9007199254740993 --max-messages -1 --timeout-ms=-1"),
    ).toMatchObject({
      offset: 9007199254740993n,
      maxMessages: Number.POSITIVE_INFINITY,
      timeoutMs: Number.POSITIVE_INFINITY,
    });
  });
});

describe("settings", () => {
  test("flags override the file, whose deserializers are set aside", () => {
    const file = fileOf(
      "\uFEFFgroup.id=g \r\nclient.id=file\r\nbootstrap.servers=b:1\r\nvalue.deserializer=com.example.Mine",
    );
    const { settings, commits } = resolve(
      "--topic a --group g --command-property client.id=a=b --command-config",
      file,
    );
    expect(settings).toMatchObject({
      "group.id": "g",
      "client.id": "a=b",
      "bootstrap.servers": "localhost:9092",
      "value.deserializer": "bytes",
    });
    expect(commits).toBe(true);
  });

  test("--until-end takes an application's group and starting place only with --group", () => {
    const file = fileOf("group.id=app\ngroup.instance.id=app-1\nauto.offset.reset=latest\nenable.auto.commit=true");
    const { settings, group, commits } = resolve("--topic a --until-end --command-config", file);
    expect([
      group,
      commits,
      settings["group.id"],
      settings["group.instance.id"],
      settings["auto.offset.reset"],
    ]).toEqual(["none", false, undefined, undefined, "earliest"]);
    expect(resolve("--topic a --until-end --command-property group.id=app").group).toBe("none");
    expect(resolve("--topic a --until-end --group app --command-config", file)).toMatchObject({
      group: "named",
      commits: true,
    });
  });

  test("a group that only the file names is refused, unless a flag empties it", () => {
    const file = fileOf("group.id=app\ngroup.instance.id=app-1\nauto.offset.reset=latest");
    expect(() => resolve("--topic a --command-config", file)).toThrow("add --group app");
    const looking = resolve("--topic a --from-beginning --command-property group.id= --command-config", file);
    expect(looking).toMatchObject({ group: "generated", commits: false, startsAtEarliest: true });
    expect(looking.settings).not.toHaveProperty(["group.instance.id"]);
    expect(resolve("--topic a --command-property group.id=app --command-config", file).commits).toBe(true);
  });

  test.each(["--topic a", "--topic a --until-end", "--topic a --group g --command-property enable.auto.commit=False"])(
    "%s commits nothing",
    (line) => expect(resolve(line).commits).toBe(false),
  );

  test("a file in UTF-16 with a byte order mark is read, in either byte order", () => {
    const bytes = () => Buffer.from("\uFEFFgroup.id=büro\r\n", "utf16le");
    for (const content of [bytes(), bytes().swap16()]) {
      expect(resolve("--topic a --group büro --command-config", fileOf(content)).settings["group.id"]).toBe("büro");
    }
  });

  test("librdkafka's names and values count as ours do", () => {
    const file = fileOf("auto.commit.enable=0\nauto.offset.reset=smallest");
    expect(resolve("--topic a --group g --from-beginning --command-config", file).commits).toBe(false);
    expect(resolve("--topic a --until-end --command-property auto.commit.enable=true").commits).toBe(false);
  });

  test("a group from a config provider is compared by its value", () => {
    const file = fileOf(
      `config.providers=f\nconfig.providers.f.class=org.apache.kafka.common.config.provider.FileConfigProvider
       group.id=\${f:${tempFile("name=billing")}:name}`,
    );
    expect(resolve("--topic a --group billing --command-config", file).settings["group.id"]).toBe("billing");
    expect(() => resolve("--topic a --group other --command-config", file)).toThrow('"other", "billing"');
  });

  test("a file that never ends is refused", () => {
    expect(() => resolve("--topic a --command-config /dev/zero")).toThrow("larger than the limit of 1 MiB");
  });

  test.each(["utf16le", "latin1"] as const)(
    "a file in %s with no byte order mark is refused, not misread",
    (encoding) => {
      const file = fileOf(Buffer.from("group.id=büro\n", encoding));
      expect(() => resolve("--topic a --command-config", file)).toThrow("line 1 is not UTF-8");
    },
  );

  test("another encoding does no harm in a comment, and is named by its line in a value", () => {
    const read = (text: string) => resolve("--topic a --group g --command-config", fileOf(Buffer.from(text, "latin1")));
    expect(read("# Büro\r\n! Büro\r\ngroup.id=g").settings["group.id"]).toBe("g");
    expect(() => read("# Büro\r\n\r\ngroup.id=büro")).toThrow("line 3 is not UTF-8");
    expect(() => read("group.id=a\\\n  #büro")).toThrow("line 2 is not UTF-8");
  });
});

describe("times", () => {
  test.each([
    ["1706693400000", 1706693400000],
    ["0", 0],
    ["2024-01-31T09:30:00Z", 1706693400000],
    ["2024-01-31 10:30+01", 1706693400000],
    ["2024-01-31T04:00:00,123456-0530", 1706693400123],
    ["2024-02-29Z", 1709164800000],
  ])("%s", (text, expected) => expect(parseTime("--from-time", text)).toBe(expected));

  test.each([
    ["01/02/2024", "ISO 8601"],
    ["2024-01-31T09:30:00", "2024-01-31T09:30:00Z for UTC"],
    ["2024-01-31", "2024-01-31T00:00:00Z for UTC"],
    ["1706693400", "milliseconds"],
    ["20240131", "milliseconds"],
    ["1706693400000000", "milliseconds"],
    ["2023-02-29T00:00Z", "no such date"],
    ["2024-13-01T00:00Z", "no such date"],
    ["2024-01-31T25:00Z", "no such date"],
    ["1969-12-31T23:59:59.999Z", "begin in 1970"],
  ])("%s is refused", (text, message) => expect(() => parseTime("--from-time", text)).toThrow(message));
});

describe("topic patterns", () => {
  const TOPICS = ["a", "ab", "b", "a.b", "aXb", "AB"];

  test.each([
    ["a|b", ["a", "b"]],
    ["(?i)ab", ["ab", "AB"]],
    ["\\Qa.\\Eb", ["a.b"]],
  ])("%s matches whole names", (text, expected) => {
    expect(TOPICS.filter((topic) => parseTopicPattern("--include", text).test(topic))).toEqual(expected);
  });

  test.each(["*", "a)(b", "\\p{Alpha}+", "[a-z&&[^b]]"])("%s is refused", (text) => {
    expect(() => parseTopicPattern("--include", text)).toThrow("--include");
  });
});
