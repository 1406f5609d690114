import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { runCliHere } from "./in-process.ts";
import { runCli, startCli } from "./process.ts";

const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));

test.each([
  ["--version", `${version}\n`],
  ["--help", "consume "],
  ["consume --help", "--until-end "],
])("%s prints to stdout and succeeds", async (line, expected) => {
  const { stdout, exitCode } = await runCli(line.split(" "));
  expect(String(stdout)).toContain(expected);
  expect(exitCode).toBe(0);
});

test.each(["produce", "groups", "configs", "acls", "dump-log", "doctor"])(
  "%s --help fits two screens, and has examples",
  async (command) => {
    const { stdout, exitCode } = await runCliHere([command, "--help"]);
    const lines = String(stdout).split("\n");
    expect(lines.length).toBeLessThanOrEqual(48);
    expect(lines.filter(({ length }) => length > 120)).toEqual([]);
    expect([lines.some((line) => line.startsWith("Examples")), exitCode]).toEqual([true, 0]);
  },
);

test.each([
  ["produce --zookeeper localhost:2181 --topic a", "--bootstrap-server localhost:9092"],
  ["groups --zookeeper localhost:2181 --list", "--bootstrap-server localhost:9092"],
  ["doctor --bootstrap-server a:1 --group=", "--group is empty"],
  ["consumer", 'Did you mean "consume"?'],
  ["consumer-groups", 'Did you mean "groups"?'],
  ["kafka-consumer-groups.sh", 'Did you mean "groups"?'],
  ["consume --bootstrap-server a:1 --topic a --command-property max.poll.records=hunter2", '"max.poll.records"'],
])("%s fails with one line", async (line, expected) => {
  const { stdout, stderr, exitCode } = await runCliHere(line.split(" "));
  expect(stderr).toContain(expected);
  expect(stderr).toMatch(/^kafka-wire: (?!.*hunter2).*\n$/);
  expect([stdout.length, exitCode]).toEqual([0, 1]);
});

async function silentServer() {
  const server = createServer((socket) => socket.on("error", () => {}).resume()).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return { server, address: `127.0.0.1:${(server.address() as AddressInfo).port}` };
}

test("where no broker answers, it fails and names the address", async () => {
  const { address } = await silentServer();
  const limit = ["--command-property", "default.api.timeout.ms=300"];
  const { stderr, exitCode } = await runCli(["consume", "--bootstrap-server", address, "--topic", "a", ...limit]);
  expect(stderr).toContain(address);
  expect(exitCode).toBe(1);
});

test.each(["--group=g", "--until-end"])("Ctrl-C ends the wait for a broker, with %s", async (flag) => {
  const { server, address } = await silentServer();
  const { child, exited } = startCli(["consume", "--bootstrap-server", address, "--topic", "a", flag]);
  await once(server, "connection");
  child.kill("SIGINT");
  expect(await exited).toMatchObject({ exitCode: 130, stderr: "Processed a total of 0 messages\n" });
});
