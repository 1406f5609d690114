export * from "../dist/types/kafkajs/index.js";
