import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseJson } from "../../src/cli/json-file.ts";
import { placeReplicas } from "../../src/cli/reassign-partitions/place.ts";
import { planJson, readPlan, readTopics } from "../../src/cli/reassign-partitions/plan.ts";
import { copiesOf } from "../../src/cli/reassign-partitions/throttles.ts";
import { freePort } from "../../tools/kafka/ports.ts";
import { SEEDED } from "../support/properties.ts";
import { runHere } from "./in-process.ts";
import { runCli } from "./process.ts";
import { tempFile } from "./tool-file.ts";

const ONE = '{"partitions": [{"topic": "a", "partition": 0, "replicas": [1]}]}';

test.each([
  ["kafka-share-groups.sh", 'Did you mean "share-groups"?'],
  ["kafka-console-share-consumer", 'Did you mean "share-consume"?'],
  ["kafka-consumer-groups", 'Did you mean "groups"?'],
  ["transactions lsit", 'Did you mean "list"?'],
  ["transactions describe", "describe needs --transactional-id."],
  ["transactions list --topic a", "--topic does not go with list"],
  ["transactions find-hanging --partition 0", "--partition needs --topic."],
  ["transactions abort --topic a --partition 0", "abort needs one of --start-offset, --producer-id."],
  ["transactions abort --topic a --partition 0 --start-offset 1.5", "--start-offset takes a whole number"],
  ["transactions abort --topic a --partition 0 --start-offset 1 --producer-epoch 0", "cannot be combined"],
  ["transactions abort --topic a --partition 0 --producer-id 1 --producer-epoch 0", "needs --coordinator-epoch."],
  ["leader-election --all-topic-partitions", "needs --election-type."],
  ["leader-election --election-type clean --all-topic-partitions", "takes preferred"],
  ["leader-election --election-type unclean --topic a", "--topic needs --partition."],
  ["leader-election --election-type unclean --all-topic-partitions --partition 0", "--partition needs --topic."],
  ["leader-election --election-type unclean --path-to-json-file FILE", "partitions is empty.", '{"partitions": []}'],
  ["log-dirs --describe --broker-list localhost:9092", "takes broker ids"],
  ["reassign-partitions --verify --throttle 5", "--throttle does not go with --verify"],
  ["reassign-partitions --execute", "--execute needs --reassignment-json-file."],
  ["reassign-partitions --execute --reassignment-json-file FILE --throttle 10MB", "in digits alone", ONE],
  ["reassign-partitions --execute --reassignment-json-file FILE --throttle 0", "above 0", ONE],
  ["reassign-partitions --execute --reassignment-json-file FILE", "has no partitions", '{"partitions": []}'],
  ["reassign-partitions --execute --reassignment-json-file FILE", "jq .proposed", `{"proposed": ${ONE}}`],
  ["log-dirs", "Give --describe."],
  ["share-groups --delete --group g --dry-run", "--delete has no --dry-run."],
  ["share-groups --delete-offsets --group g --topic a:0", "by whole topics"],
  ["share-groups --list --state Assigning", "Stable, Empty, Dead"],
  ["share-consume --topic a --release --reject", "cannot be combined"],
  ["share-consume --topic a --from-beginning", "share-groups --reset-offsets"],
  ["share-consume --topic a --command-config FILE", "add --group app.", "group.id=app"],
  ["share-consume --topic a --group g --command-config FILE", "name different groups", "group.id=app"],
])("%s is refused before it connects", async (line, message, file = "") => {
  const args = line.split(" ").map((word) => (word === "FILE" ? tempFile(file) : word));
  expect(await runHere([...args, "--bootstrap-server", "kafka.invalid:9092"])).toEqual({
    stdout: "",
    stderr: expect.stringContaining(message),
    exitCode: 1,
  });
});

test("--timeout-ms with no broker is a failure, and not an empty topic", async () => {
  const flags = ["--bootstrap-server", `127.0.0.1:${await freePort()}`, "--topic", "a", "--timeout-ms", "1"];
  for (const result of await Promise.all(["consume", "share-consume"].map((name) => runCli([name, ...flags]))))
    expect(result).toMatchObject({ stderr: expect.stringMatching(/No record came.*ECONNREFUSED/), exitCode: 1 });
});

describe("a reassignment's files", () => {
  const read = (file: object) => readPlan(parseJson(JSON.stringify(file), "plan.json"));
  const entry = { topic: "a", partition: 0, replicas: [1, 2] };

  test.each([
    [{ version: 2, partitions: [] }, "version must be 1."],
    [{ topics: [{ topic: "a" }] }, 'needs "partitions"'],
    [{ partitions: [entry, { ...entry, replicas: [3] }] }, "partitions[1] repeats a-0."],
    [{ partitions: [{ ...entry, replicas: [] }] }, "partitions[0].replicas is empty."],
    [{ partitions: [{ ...entry, replicas: [1, 1] }] }, "names a broker twice."],
    [{ partitions: [{ ...entry, log_dirs: ["/a"] }] }, "for each replica."],
    [{ partitions: [{ ...entry, logDirs: ["/a", "/b"] }] }, 'Did you mean "log_dirs"?'],
  ])("%j is refused", (file, message) => {
    expect(() => read(file)).toThrow(message);
  });

  test("a list of topics is read, and must not be empty", () => {
    expect(readTopics(parseJson('{"topics": [{"topic": "b"}, {"topic": "a"}], "version": 1}', "f"))).toEqual([
      "b",
      "a",
    ]);
    expect(() => readTopics(parseJson('{"topics": []}', "f"))).toThrow("topics is empty.");
  });

  test("a plan is written as it was read", () => {
    const replica = fc.record({ id: fc.nat(5), dir: fc.constantFrom("any", "/a", "/b") });
    const replicas = fc.uniqueArray(replica, { minLength: 1, selector: ({ id }) => id });
    const check = (all: { id: number; dir: string }[][]) => {
      const partitions = all.map((each, partition) => ({
        topic: "a",
        partition,
        replicas: each.map(({ id }) => id),
        log_dirs: each.map(({ dir }) => dir),
      }));
      expect(planJson(read({ partitions: partitions.toReversed() }))).toEqual({ version: 1, partitions });
    };
    fc.assert(fc.property(fc.array(replicas, { maxLength: 12 }), check), SEEDED);
  });
});

describe("a generated plan", () => {
  const spread = (ids: number[], count: number) => {
    const loads = Array.from({ length: count }, (_, id) => ids.filter((each) => each === id).length);
    return Math.max(...loads) - Math.min(...loads);
  };
  const shapes = (racks: fc.Arbitrary<string | null>) =>
    fc
      .array(racks, { minLength: 1, maxLength: 9 })
      .chain((all) =>
        fc.tuple(fc.constant(all), fc.array(fc.integer({ min: 1, max: all.length }), { maxLength: 60, size: "max" })),
      );
  const place = (racks: (string | null)[], sizes: number[]) =>
    placeReplicas(
      sizes,
      racks.map((rack, id) => ({ id, rack })),
    );

  test("puts each partition on distinct brokers in as many racks as it can, and spreads the leaders", () => {
    const check = ([racks, sizes]: [string[], number[]]) => {
      const placed = place(racks, sizes);
      expect(placed.map((ids) => new Set(ids).size)).toEqual(sizes);
      expect(placed.map((ids) => new Set(ids.map((id) => racks[id])).size)).toEqual(
        sizes.map((size) => Math.min(size, new Set(racks).size)),
      );
      const leaders = placed.map(([leader]) => leader);
      expect(spread(leaders, racks.length)).toBeLessThanOrEqual(1);
    };
    fc.assert(fc.property(shapes(fc.constantFrom("a", "b", "c")), check), SEEDED);
  });

  test("without racks, gives the brokers nearly equal numbers of replicas", () => {
    const check = ([racks, sizes]: [null[], number[]]) => {
      expect(spread(place(racks, sizes).flat(), racks.length)).toBeLessThanOrEqual(2);
    };
    fc.assert(fc.property(shapes(fc.constant(null)), check), SEEDED);
  });
});

test("a throttle covers what is moving already, and only the replicas that have the data are sources", () => {
  const at = (partition: number, replicas: number[]) => ({ topic: "a", partition, replicas });
  const moving = (partition: number) => ({ ...at(partition, [2, 1]), addingReplicas: [2], removingReplicas: [1] });
  const copies = copiesOf([moving(0), moving(1)], [at(1, [2, 1]), at(2, [1, 2])], [at(1, [3]), at(2, [2, 3])]);
  expect(copies.map(({ partition, sources, destinations }) => [partition, sources, destinations])).toEqual([
    [0, [1], [2]],
    [1, [1], [3]],
    [2, [1, 2], [3]],
  ]);
});
