// Node finds the names for `import { ... } from "kafkajs"` only in this form.
const Kafka = require("./src/index.js");

module.exports = { ...require("./dist/kafkajs.cjs"), Kafka };
