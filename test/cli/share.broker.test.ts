import { expect, test } from "vitest";
import { uniqueName } from "../support/admin.ts";
import { sharedBroker } from "../support/consumers.ts";
import { objectsIn, runHere } from "./in-process.ts";
import { startCli } from "./process.ts";

const { cluster, admin } = sharedBroker();
const servers = ["--bootstrap-server", cluster.bootstrapServers];

/** A topic with these values, and a group that starts at its beginning. */
async function queue(values: string[]) {
  const [topic, group] = [await admin.createTopic(), uniqueName("share")];
  await admin.produce(topic, 0, values);
  const scope = [...servers, "--topic", topic, "--group", group];
  const reset = await runHere(["share-groups", ...scope, "--reset-offsets", "--to-earliest", "--execute", "--json"]);
  expect(objectsIn(reset), reset.stderr).toEqual([{ group, topic, partition: 0, newOffset: "0", executed: true }]);
  const start = (flags: string) => startCli(["share-consume", ...scope, ...flags.split(" ")]);
  return { start, group };
}

test("share-consume takes no more than it prints, and --release gives a record back", async () => {
  const { start } = await queue(["a", "b", "c"]);
  const released = await start("--max-messages 1 --release").exited;
  expect([String(released.stdout), released.exitCode], released.stderr).toEqual(["a\n", 0]);

  const rest = start("--json");
  await rest.printed('"value":"c"');
  rest.child.kill("SIGINT");
  const { stdout, stderr, exitCode } = await rest.exited;
  const seen = objectsIn({ stdout: String(stdout), stderr, exitCode }).map((each) => [each.value, each.deliveryCount]);
  expect([seen.join(" "), stderr, exitCode]).toEqual(["a,2 b,1 c,1", "Processed a total of 3 messages\n", 130]);
});

test("share-consume accepts nothing that its reader has not taken", async () => {
  const { start } = await queue(["a"]);
  const unread = start("--max-messages 1");
  unread.child.stdout.destroy();
  expect((await unread.exited).stderr).toContain("1 record went back to the group");
  const again = await start("--max-messages 1 --formatter-property print.delivery=true").exited;
  expect(String(again.stdout)).toBe("Delivery:2\ta\n");
});

test("share-consume --release prints each record once, and leaves it for the group", async () => {
  const { start } = await queue(["a", "b"]);
  const { stdout, stderr, exitCode } = await start("--release").exited;
  expect([String(stdout), stderr, exitCode]).toEqual(["a\nb\n", expect.stringContaining("have come back"), 0]);
  expect(String((await start("--max-messages 2").exited).stdout)).toBe("a\nb\n");
});

test("share-consume --reject takes a record from the group", async () => {
  const { start } = await queue(["a", "b"]);
  expect(String((await start("--max-messages 1 --reject").exited).stdout)).toBe("a\n");
  expect(String((await start("--max-messages 1").exited).stdout)).toBe("b\n");
});
