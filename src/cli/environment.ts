export const SERVERS_VARIABLE = "KAFKA_BOOTSTRAP_SERVERS";

/** The address to use if neither a flag nor a setting gives one. */
export const environmentServers = () => process.env[SERVERS_VARIABLE]?.trim() || undefined;
