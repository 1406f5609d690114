import { expect, test } from "vitest";
import { readPropertiesFile } from "../../src/cli/properties.ts";
import { runCliHere } from "./in-process.ts";
import { tempFile } from "./tool-file.ts";

/** With no input, `produce` checks its settings and connects to nothing. */
async function run(content: string, args = "produce --topic a --command-config") {
  const file = tempFile(content);
  const { stderr, exitCode } = await runCliHere([...args.split(" "), file, "--bootstrap-server", "127.0.0.1:1"]);
  return { lines: stderr.replaceAll(file, "FILE").split("\n").slice(0, -1), exitCode };
}

const like = (...patterns: RegExp[]) => patterns.map((pattern) => expect.stringMatching(pattern));

test.each(["produce --topic a", "consume --topic a", "topics --list", "doctor"])(
  "%s names a bad value by its line",
  async (command) => {
    const key = "retry.backoff.max.ms";
    const content = `\uFEFF${key}=1\r\n# no continuation \\\r\n  ${key} : soon\r\napplication.id=a\\\r\n  ${key}=b\r\n`;
    expect(await run(content, `${command} --command-config`)).toEqual({
      lines: like(/^kafka-wire: "retry.backoff.max.ms" is not valid.* \(FILE, line 3\)$/),
      exitCode: 1,
    });
  },
);

test.each([
  "produce --topic a --timeout -1",
  "produce --topic a --command-property linger.ms=soon",
  "consume --topic a --isolation-level all",
])("the file is not blamed for %s", async (command) => {
  const { lines } = await run("linger.ms=1\nisolation.level=read_committed\n", `${command} --command-config`);
  expect(lines).toEqual(like(/^(?!.*FILE).* is not valid/));
});

test("a misspelt key is refused by its line", async () => {
  expect(await run("client.id=a\nlinger.mss=5\n")).toEqual({
    lines: ['kafka-wire: There is no setting "linger.mss". Did you mean "linger.ms"? (FILE, line 2)'],
    exitCode: 1,
  });
});

test("librdkafka's names override a command's defaults, and give way to its flags", async () => {
  const content = "metadata.broker.list=a.test:1\nqueue.buffering.max.ms=1\nmessage.send.max.retries=9\n";
  expect(await run(content, "produce --topic a --timeout 5 --command-config")).toEqual({ lines: [], exitCode: 0 });
});

test.each([
  ["key.separator=\\ \nprint.key=true", { "key.separator": " ", "print.key": "true" }],
  ["headers.delimiter=\\ -\\ ", { "headers.delimiter": " - " }],
  ["headers.separator:,\nprint.key:true", { "headers.separator": ",", "print.key": "true" }],
])("a formatter's or reader's file may have %j", (content, expected) => {
  expect(Object.entries(readPropertiesFile(tempFile(content)))).toEqual(Object.entries(expected));
});

test.each([
  ["command-config", 'client.id="hunter2"', "is in quotes"],
  ["command-config", "group.id=hunter2 # prod", "has a comment"],
  ["command-config", "SECURITY_PROTOCOL=SSL", 'Did you mean "security.protocol"'],
  ["reader-config", "parse.key=true # hunter2", "has a comment"],
  ["reader-config", "key.separator=\\\nparse.key=true", "takes in the setting on line 3"],
])("--%s with %s is refused by its line", async (flag, line, cause) => {
  expect(await run(`\n${line}\n`, `produce --topic a --${flag}`)).toEqual({
    lines: like(new RegExp(`^(?!.*hunter2).*${cause}.* \\(FILE, line 2\\)$`)),
    exitCode: 1,
  });
});

test.each(["command-config", "reader-config"])(
  "lines of --%s that set nothing are named by their numbers, and not shown",
  async (flag) => {
    const content = "[kafka]\n; one\n\nHunter2+/==\napplication.id=5\n";
    expect(await run(content, `produce --topic a --${flag}`)).toEqual({
      lines: like(
        ...[1, 2, 4].map((line) => new RegExp(`^(?!.*Hunter2).* \\(FILE, line ${line}\\)$`)),
        /"application.id".* \(FILE, line 5\)$/,
      ),
      exitCode: 0,
    });
  },
);
