import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { consumerProtocol } from "../../src/protocol/index.ts";
import { runCli } from "../cli/process.ts";
import { installPeers } from "../peers/members.ts";
import { batch } from "../support/batches.ts";
import { fixture, scratch, Tale } from "./support.ts";
import { requireProgram } from "./tools.ts";

let browser;
beforeAll(async () => {
  installPeers();
  const { chromium } = createRequire(new URL("../peers/", import.meta.url))("playwright-core");
  browser = await chromium.launch({
    executablePath: requireProgram(["chromium", "chromium-browser", "google-chrome"], "apt install chromium"),
  });
});
afterAll(() => browser?.close());

/** `trouble` gathers every error, dialog and request that the page makes. */
async function open(capture: string, viewport = { width: 1280, height: 800 }) {
  const output = scratch("report.html");
  expect(await runCli(["report", capture, "--output", output])).toMatchObject({ exitCode: 0 });
  const page = await browser.newPage({ viewport });
  onTestFinished(() => page.close());
  const [url, trouble] = [pathToFileURL(output).href, []];
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("console", (message) => trouble.push(message.text()));
  page.on("dialog", (dialog) => trouble.push(dialog.type()) && dialog.dismiss());
  page.on("request", (request) => request.url() === url || trouble.push(request.url()));
  await page.goto(url);
  return { page, trouble, texts: (selector: string) => page.locator(selector).allTextContents() };
}

test("the page leads from a finding to its frame, and from a field to its bytes", async () => {
  const { page, trouble, texts } = await open(fixture("mixed-4.4-eviction"));
  expect((await texts("#findings li"))[0]).toMatch(/billing-2 was evicted.*no heartbeat for 8.\d s/);
  expect(await texts(".lane:not(.heading, .axis) .who")).toEqual(
    ["billing-1", "billing-2"].map((name) => expect.stringContaining(name)),
  );
  expect(await texts(".track .member")).toContain("gen 2 · orders 2,3");
  expect(await texts("#latencies td:first-child")).toContain("JoinGroup");

  await page.click("#findings a");
  expect((await texts("#rows .selected"))[0]).toMatch(/billing-2OffsetCommit.*UNKNOWN_MEMBER_ID/);
  await page.locator(".field", { hasText: "groupId" }).hover();
  expect((await texts(".bytes .lit")).join("")).toBe(`08${Buffer.from("billing").toString("hex")}`);
  await page.locator(".pane").last().locator(".bytes span").nth(5).hover();
  expect((await texts(".field.lit")).at(-1)).toMatch(/^header.correlationId/);

  const shown = () => texts("#rows tr:not([hidden]) td:nth-child(3)");
  await page.fill("#search", "BILLING-2 leave");
  expect(await shown()).toEqual(["LeaveGroup v5", "LeaveGroup v5"]);
  await page.check("#errors");
  expect(await shown()).toEqual(["LeaveGroup v5"]);
  await page.selectOption("#api", "Fetch");
  expect(await shown()).toEqual([]);

  const width = async () => (await page.locator(".track .evicted").boundingBox()).width;
  const before = await width();
  await page.fill("#zoom", "2");
  expect(await width()).toBeGreaterThan(3 * before);
  expect(trouble).toEqual([]);
  // The README's picture: SCREENSHOT=docs/report.png npx vitest run test/debug/report.slow
  if (!process.env.SCREENSHOT) return;
  await page.reload();
  const { y, height } = await page.locator("section").nth(1).boundingBox();
  const top = await page.evaluate("scrollY");
  await page.screenshot({
    path: process.env.SCREENSHOT,
    fullPage: true,
    clip: { x: 0, y: 0, width: 1280, height: top + y + height + 12 },
  });
});

test.each([
  ["java-4.4-overrun", ".overran", 5],
  ["kafkajs-4.4-slow-handler", ".evicted", 6],
  ["java-4.4-locks", ".expired", 5],
  ["java-4.4-fenced", ".failed", 1],
  ["java-4.4-timed-out", ".failed", 1],
])("%s shows its trouble in a lane, and links to it", async (name, bar, count) => {
  const { page, trouble } = await open(fixture(name));
  expect(await page.locator(`.track ${bar}:visible`).count()).toBe(count);
  expect(await page.locator(`.legend ${bar}`).count()).toBe(1);
  await page.click("#findings .problem a");
  expect([await page.locator("#rows .selected").count(), trouble]).toEqual([1, []]);
});

test("text from the wire stays text, and a phone need not scroll sideways", async () => {
  const text = `</script><!--"'><img src=x onerror=alert(1)>&amp;$&${"w".repeat(200)}`;
  const tale = new Tale();
  const client = tale.client(text);
  const member = { groupId: text, memberId: text, generationId: 1 };
  const assignment = consumerProtocol.assignment.encode({ assignedPartitions: [{ topic: text, partitions: [0] }] });
  client.ask(0, "JoinGroup", 9, { ...member, reason: text }, member);
  client.ask(10, "SyncGroup", 5, member, { assignment });
  client.ask(20, "Produce", 9, { acks: 1, topicData: [{ name: text, partitionData: [{ records: batch([text]) }] }] });
  client.ask(30, "Heartbeat", 4, member, { errorCode: 25 });
  client.ask(40, "EndTxn", 4, { transactionalId: text }, {});
  client.ask(50, "ShareGroupHeartbeat", 1, { groupId: `${text}!`, memberId: text }, { memberEpoch: 1 });
  client.ask(60, "DeleteTopics", 6, {}, { responses: [{ name: text, errorCode: 29, errorMessage: text }] });
  const { page, trouble, texts } = await open(tale.save("<b>&.pcapng"), { width: 400, height: 800 });
  for (const row of await page.locator("#rows tr").all()) await row.click();
  expect(await texts("h1")).toEqual(["<b>&.pcapng"]);
  for (const selector of ["#findings li", ".heading .who", ".track .member", "#rows td:nth-child(2)"]) {
    expect((await texts(selector))[0], selector).toContain(text);
  }
  expect([await page.locator("img, b").count(), trouble]).toEqual([0, []]);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(400);
});
