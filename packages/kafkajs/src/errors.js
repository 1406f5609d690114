// Programs import the error classes from this path too.
const api = require("../dist/kafkajs.cjs");

module.exports = Object.fromEntries(Object.entries(api).filter(([name]) => name.startsWith("KafkaJS")));
