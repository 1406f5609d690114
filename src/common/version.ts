/** The version in package.json, which ApiVersions reports to brokers. */
export const VERSION = "0.1.0";
