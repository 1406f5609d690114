import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import * as api from "@opentelemetry/api";
import { expect, test } from "vitest";

const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");

test("kafka-wire/opentelemetry can be imported and required, and the clients load none of it", async () => {
  const entries = [
    await import("kafka-wire/opentelemetry"),
    createRequire(import.meta.url)("kafka-wire/opentelemetry"),
  ];
  for (const { openTelemetry } of entries) expect(openTelemetry(api).onSend).toBeTypeOf("function");
  for (const file of ["opentelemetry.js", "module/opentelemetry.js", "workerd/opentelemetry.js"])
    expect(read(`dist/${file}`), file).not.toMatch(/^import /m);
  expect(read("dist/index.cjs")).not.toContain("messaging.system");
});
