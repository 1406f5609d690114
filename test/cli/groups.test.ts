import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { parseFlags } from "../../src/cli/flags.ts";
import { FLAGS } from "../../src/cli/groups/flags.ts";
import { actionOf, parseTopicChoice } from "../../src/cli/groups/options.ts";
import { exportedName, formatPlan } from "../../src/cli/groups/reset/export.ts";
import { parsePlan, readPlanFile } from "../../src/cli/groups/reset/plan-file.ts";
import { targetOf } from "../../src/cli/groups/reset/target.ts";
import { freePort } from "../../tools/kafka/ports.ts";
import { SEEDED } from "../support/properties.ts";
import { groups, T0 } from "./groups-run.ts";
import { tempFile } from "./tool-file.ts";

const flagsOf = (args: string) => parseFlags(args.split(" "), FLAGS);

describe("flags", () => {
  test("--state and --type take a value, or none", () => {
    expect(flagsOf("--state --list --type")).toEqual({ list: true, state: "", type: "" });
    expect(flagsOf("-state -list -type")).toEqual({ list: true, state: "", type: "" });
    expect(flagsOf("--list --state stable --type=classic")).toEqual({ list: true, state: "stable", type: "classic" });
  });

  test("older spellings work", () => {
    const flags = flagsOf("--new-consumer --broker-list a:1 --list");
    expect([actionOf(flags), flags["bootstrap-server"]]).toEqual(["list", "a:1"]);
  });

  test.each([
    ["--group g", "Give one of --list, --describe"],
    ["--list --delete", "--list and --delete cannot be combined"],
    ["--list --members", "--members does not go with --list"],
    ["--describe", "--describe needs one of --group, --all-groups"],
    ["--describe --group g --state stable", "takes no value"],
    ["--describe --group g --state --members", "cannot be combined"],
    ["--describe --gruop g", "Did you mean --group?"],
    ["--delete --group g --topic t", "--topic does not go with --delete"],
    ["--delete --group g --all-groups", "cannot be combined"],
    ["--delete --all-groups --dry-run", "--delete has no --dry-run"],
    ["--delete-offsets --group g --group h --topic t", "needs one --group"],
    ["--reset-offsets --group g --topic t", "needs one of --to-earliest"],
    ["--reset-offsets --group g --to-latest", "needs --topic or --all-topics"],
    ["--reset-offsets --group g --all-topics --to-latest --shift-by -1", "cannot be combined"],
    ["--reset-offsets --group g --all-topics --to-latest --execute --dry-run", "cannot be combined"],
    ["--validate-regex a.*", "not supported"],
  ])("%s is refused", (args, message) => {
    expect(() => actionOf(flagsOf(args))).toThrow(message);
  });

  test("--topic takes partitions", () => {
    expect(["t", "t:0,12"].map(parseTopicChoice)).toEqual([{ topic: "t" }, { topic: "t", partitions: [0, 12] }]);
    for (const text of ["", "t:", ":0", "t:-1", "t:0:1", "t:0-2"])
      expect(() => parseTopicChoice(text)).toThrow("orders:0,1");
  });

  test.each([
    ["2024-01-31T09:30:00.000", T0, true],
    ["2024-01-31 09:30", T0, true],
    ["2024-01-31", T0 - 9.5 * 3_600_000, true],
    ["2024-01-31T09:30:00Z", T0, false],
    ["2024-01-31 09:30:00 UTC", T0, false],
    ["2024-01-31T10:30:00.000+01", T0, false],
    ["2024-01-31T04:30:00.000-0500", T0, false],
    [String(T0), T0, false],
  ])("--to-datetime %s", (text, timestamp, saysUtc) => {
    const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
    const target = targetOf({ "to-datetime": text }, 0);
    const said = write.mock.calls.join();
    write.mockRestore();
    expect([target, said.includes("read as UTC")]).toEqual([{ to: "time", timestamp }, saysUtc]);
  });

  test.each(["01/02/2024", "2024-02-30T00:00:00.000", "1706693400", "2024-01-31 09:30 CET"])(
    "--to-datetime %s is refused",
    (text) => expect(() => targetOf({ "to-datetime": text }, 0)).toThrow(`--to-datetime ${text}`),
  );

  test("offsets keep every digit, and a duration stops at 1970", () => {
    expect(targetOf({ "to-offset": "9007199254740993" }, 0)).toEqual({ to: "offset", offset: 9007199254740993n });
    expect(targetOf({ "by-duration": "PT90M" }, T0)).toEqual({ to: "time", timestamp: T0 - 5_400_000 });
    expect(targetOf({ "by-duration": "P99999D" }, T0)).toEqual({ to: "time", timestamp: 0 });
    expect(targetOf({ "by-duration": "90m" }, T0)).toEqual({ to: "time", timestamp: T0 - 5_400_000 });
    expect(() => targetOf({ "by-duration": "90" }, T0)).toThrow("PT90M");
  });
});

describe("the file of --from-file", () => {
  const read = (text: string, group: string | undefined = "g") => {
    const { rows, faults } = parsePlan(text, group);
    return { rows: rows.map(({ group, topic, partition, offset }) => [group, topic, partition, offset]), faults };
  };

  test.each([
    ["plain", "orders,0,5\norders,1,7\n"],
    ["with groups", "g,orders,0,5\ng,orders,1,7"],
    ["BOM and CRLF", "\uFEFForders,0,5\r\norders,1,7\r\n"],
    ["CR", "orders,0,5\rorders,1,7\r"],
    ["blank lines and empty rows", "\norders,0,5\n  \n,,\norders,1,7\n\n"],
    ["quotes and spaces", '"orders","0","5"\n orders , 1 , "7" \n'],
    ["a header", "TOPIC,PARTITION,NEW-OFFSET\norders,0,5\norders,1,7\n"],
    [
      "a header in another order, and notes",
      "Offset,Group ID,Partition,Topic,Note\n5,g,0,orders,\n7,g,1,orders,late\n",
    ],
    ["semicolons", "sep=;\norders;0;5;\norders;1;7;\n"],
    ["tabs", "orders\t0\t5\norders\t1\t7\n"],
    ["comments and a repeated line", "# before the deploy\norders,0,5\n#orders,2,9\norders,1,7\norders,0,5\n"],
    ["a data frame's", ",topic,partition,offset\n0,orders,0,5.0\n1,orders,1,7.0\n"],
    ["exported", "\nWarn: Partition 1 from topic orders is empty. Falling back.\norders,0,5\norders,1,7\n\n"],
  ])("%s", (_, text) => {
    expect(read(text)).toEqual({
      rows: [
        ["g", "orders", 0, 5n],
        ["g", "orders", 1, 7n],
      ],
      faults: [],
    });
  });

  test.each([
    ["orders,1", "should have 3 fields"],
    ["orders,1,1,234", "should have 3 fields"],
    ['orders,1,"1,234"', 'the offset "1,234" is not a whole number'],
    ["orders,1,1.234", "the offset"],
    ["orders,1,1.2E+11", "the offset"],
    ["orders,1,-1", "the offset"],
    ["orders,1,9223372036854775808", "the offset"],
    ["orders,one,1", "the partition"],
    ["or ders,1,1", "not the name of a topic"],
    ['"orders,1,1', "a quote is not closed"],
    ["orders,0,6", "line 1 gives orders-0 another offset"],
  ])("%s is named by its line, and what came before it is kept", (line, fault) => {
    const { rows, faults } = read(`orders,0,5\r\n\r\n${line}\r\norders,2,9\r\n`);
    expect([rows, faults]).toEqual([[["g", "orders", 0, 5n]], [expect.stringMatching(`^line 3: .*${fault}`)]]);
  });

  test("a file in UTF-16, as PowerShell saves an export, is read", () => {
    const { rows } = readPlanFile(tempFile(Buffer.from("\uFEFFbüro,orders,0,5\r\n", "utf16le")), undefined);
    expect(rows).toEqual([{ group: "büro", topic: "orders", partition: 0, offset: 5n, line: 1 }]);
  });

  test("a file that cannot be a plan says why", () => {
    expect(parsePlan("orders,0,5", undefined).faults).toEqual([expect.stringContaining("exactly one --group")]);
    expect(read("topic,partition,current-offset,new-offset\n").faults).toEqual([
      "line 1: two columns could be the offset.",
    ]);
    expect(() => readPlanFile(tempFile(Buffer.from("orders,0,5", "utf16le")), "g")).toThrow("not UTF-8");
    expect(() => readPlanFile("/dev/zero", "g")).toThrow("limit of 16 MiB");
    expect(() => readPlanFile(tempFile("\n"), "g")).toThrow("has no offsets");
    expect(() => readPlanFile(`${tempFile("")}.csv`, "g")).toThrow("ENOENT");
  });

  test("an exported group is no formula, and drives no terminal", () => {
    const rows = ["=1+1", "a\x1b[2Jb"].map((group) => ({ group, topic: "t", partition: 0, offset: 1n }));
    expect(formatPlan(rows, true)).toEqual([`"'=1+1",t,0,1`, "a\\x1b[2Jb,t,0,1"]);
  });

  test("whatever is exported is read back", () => {
    const row = fc.record({
      group: fc.string({ minLength: 1, unit: fc.constantFrom(..."a1 ,;\t\"'#=\n\\é日\u00a0\u2028\uFEFF") }),
      topic: fc.stringMatching(/^[\w.-]{1,40}$/),
      partition: fc.nat(),
      offset: fc.bigInt(0n, 2n ** 63n - 1n),
    });
    const check = (rows) => {
      const expected = rows.map(({ group, topic, partition, offset }) => [
        exportedName(group),
        topic,
        partition,
        offset,
      ]);
      expect(read(formatPlan(rows, true).join("\n"))).toEqual({ rows: expected, faults: [] });
    };
    fc.assert(fc.property(fc.uniqueArray(row, { selector: ({ partition }) => partition }), check), SEEDED);
  });

  test("any text gives rows or numbered faults, and never a crash", () => {
    const pieces = fc.constantFrom("orders", "topic", "partition", "offset", "0", "7", ...',,,;\t" \n\r#.-');
    const check = (text: string) => {
      const { rows, faults } = parsePlan(text, "g");
      for (const fault of faults) expect(fault).toMatch(/^line \d+: /);
      for (const { partition, offset } of rows) expect(Number.isInteger(partition) && offset >= 0n).toBe(true);
    };
    fc.assert(fc.property(fc.string({ unit: pieces, maxLength: 60, size: "max" }), check), SEEDED);
  });
});

test("a cluster that does not answer is a failure", async () => {
  const result = await groups(
    { bootstrapServers: `127.0.0.1:${await freePort()}` },
    "--delete --group g --json --timeout 300",
  );
  expect([JSON.parse(result.stdout).error.code, result.exitCode]).toEqual(["TIMEOUT", 1]);
  const listing = await groups({ bootstrapServers: `127.0.0.1:${await freePort()}` }, "--list --timeout 300");
  expect(listing).toEqual({ stdout: "", stderr: expect.stringContaining("timed out after 300 ms"), exitCode: 1 });
});
