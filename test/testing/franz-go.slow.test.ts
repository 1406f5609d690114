import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { InMemoryKafka } from "../../src/testing/index.ts";
import { run } from "../runtimes/programs.ts";
import { recordingLogger } from "../support/consumers.ts";

/**
 * Those of franz-go's tests that use the broker in KGO_SEEDS, but for one that skips itself
 * where Produce is offered from version 0, as in Kafka 4.4. Do not run the others: some dial fixed addresses.
 */
const TESTS = `
  Test848RegexBrokerResolves TestAddRemovePartitions TestClient_Produce TestClient_ProduceLargeMessages
  TestConsumeMaxDecompressBatchBytes TestConsumeRegex TestConsumeRegexShareSkipsInternal
  TestConsumeTopicRetrieval TestConsumeTopicRetrieval_Many
  TestDirectPartitionPurge TestGroupETL TestGroupSimple TestHookPollStart TestIssue1034 TestIssue325 TestIssue337
  TestIssue434 TestIssue523 TestIssue648 TestIssue769 TestIssue810 TestIssue831 TestIssue865
  TestIssueFetchLargerThanBrokerMaxReadBytes
  TestIssueProduceSyncManualPartitionNegativeDoesNotPanic TestPauseIssue489 TestPauseIssueOct2023 TestPing TestPooling
  TestShareGroup TestShareGroupAckOnClose TestShareGroupETL TestShareGroupOffsetsAdmin
  TestTxnEtl TestUnknownGroupOffsetFetchPinned`
  .trim()
  .split(/\s+/);

test("franz-go's own integration tests pass against three brokers", async () => {
  const directory = mkdtempSync(join(tmpdir(), "kafka-wire-franz-go-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const program = join(directory, "kgo.test");
  const cwd = fileURLToPath(new URL("franz-go", import.meta.url));
  await run("go", ["test", "-c", "-vet=off", "-o", program, "github.com/twmb/franz-go/pkg/kgo"], { cwd });

  const logger = recordingLogger();
  const kafka = new InMemoryKafka({ brokers: 3, maxBytes: 2 ** 30, logger });
  onTestFinished(() => kafka.close());
  const env = { KGO_SEEDS: await kafka.listen(), KGO_TEST_RF: "3", KGO_TEST_RECORDS: "5000", KGO_LOG_LEVEL: "none" };
  const flags = ["-test.v", "-test.timeout=240s", `-test.run=^(${TESTS.join("|")})$`];
  const { stdout } = await run(program, flags, { env, maxBuffer: 2 ** 28 }).catch((error) => {
    throw new Error(`${error.stdout.replace(/^(?:===|\s*--- PASS).*\n/gm, "")}${error.stderr.slice(0, 5000)}`);
  });
  expect([...stdout.matchAll(/^--- PASS: (\w+)/gm)].map(([, name]) => name).sort()).toEqual(TESTS);
  expect(stdout.match(/--- SKIP.*/g)).toBeNull();
  expect(logger.warnings).toEqual([]);
});
