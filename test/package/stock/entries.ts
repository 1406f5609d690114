export * as clients from "kafka-wire";
export * as debug from "kafka-wire/debug";
export * as network from "kafka-wire/network";
export * as opentelemetry from "kafka-wire/opentelemetry";
export * as protocol from "kafka-wire/protocol";
export * as testing from "kafka-wire/testing";
