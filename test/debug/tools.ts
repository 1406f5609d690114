import { execFileSync } from "node:child_process";

/** The path of a program that these tests cannot do without. */
export function requireProgram(names: string[], howToGet: string): string {
  const found = execFileSync("sh", ["-c", `${names.map((name) => `command -v ${name}`).join(" || ")} || true`], {
    encoding: "utf8",
  });
  if (found === "") throw new Error(`These tests need ${names[0]}: ${howToGet}.`);
  return found.trim();
}
