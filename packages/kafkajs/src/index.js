// Datadog's tracer hooks a file of this name, and replaces its export with a subclass.
module.exports = require("../dist/kafkajs.cjs").Kafka;
