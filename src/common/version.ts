/** The version in package.json, as brokers are told it. */
export const VERSION = "0.1.0";
