import { beforeEach, expect, test, vi } from "vitest";
import { containerBackend } from "../../tools/kafka/container.ts";
import { canProvideJars } from "../../tools/kafka/jars.ts";
import { launch } from "../../tools/kafka/launch.ts";
import { LATEST, planCluster } from "../../tools/kafka/plan.ts";

vi.mock("../../tools/kafka/container.ts", () => ({ dockerAnswers: async () => true, containerBackend: vi.fn() }));
vi.mock("../../tools/kafka/jars.ts", () => ({ canProvideJars: vi.fn() }));
vi.mock("../../tools/kafka/jvm.ts", () => ({ jvmBackend: async () => "jvm" }));

const launched = async (options = {}) => launch(await planCluster({ version: LATEST, brokers: 1, ...options }));

beforeEach(() => {
  vi.stubEnv("KAFKA_WIRE_CLUSTER", "");
  containerBackend.mockResolvedValue("container");
  canProvideJars.mockReturnValue(true);
});

test.each([
  [{}, "container"],
  [{ version: "3.9.1" }, "jvm"],
  [{ brokers: 3 }, "jvm"],
  [{ exposesEveryPort: true }, "jvm"],
  [{ listeners: { TLS: { protocol: "SSL", port: 1 } } }, "jvm"],
])("where Docker answers, %j runs on: %s", async (options, backend) => {
  expect(await launched(options)).toBe(backend);
});

test("a container that fails gives way to the JVM, and says why", async () => {
  containerBackend.mockRejectedValue(new Error("no such image"));
  const log = vi.spyOn(console, "error").mockImplementation(() => {});
  expect(await launched()).toBe("jvm");
  expect(log).toHaveBeenCalledWith(expect.stringContaining("no such image"));
});

test("it does not give way if a container was demanded, or there is no Java", async () => {
  containerBackend.mockRejectedValue(new Error("no such image"));
  vi.stubEnv("KAFKA_WIRE_CLUSTER", "container");
  await expect(launched()).rejects.toThrow(/KAFKA_WIRE_CLUSTER=container: no such image/);
  vi.stubEnv("KAFKA_WIRE_CLUSTER", "");
  canProvideJars.mockReturnValue(false);
  await expect(launched()).rejects.toThrow(/no such image.*Java 17/);
});
