import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import type { ToolTarget } from "../../tools/kafka/tools.ts";

/** A file that lasts as long as the test. */
export function tempFile(content: string | Uint8Array): string {
  const directory = mkdtempSync(join(tmpdir(), "kafka-wire-file-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const path = join(directory, "file");
  writeFileSync(path, content);
  return path;
}

/**
 * A path at which one of Kafka's tools finds `content`, provided that it is also the tool's input. A container sees none
 * of our files; a child of Node's has a socket for its input, which Linux will not open by name.
 */
export function toolFile({ tools }: ToolTarget, content: string): string {
  return "classpath" in tools ? tempFile(content) : "/dev/stdin";
}
