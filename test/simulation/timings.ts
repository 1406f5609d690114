// Kafka's defaults in their usual order, and closer together, so that a schedule meets each timeout in few requests.
export const HEARTBEAT_MS = 1000;
export const REQUEST_TIMEOUT_MS = 3000;
export const SESSION_MS = 4000;
export const API_TIMEOUT_MS = 6000;
export const MAX_POLL_MS = 8000;
export const METADATA_AGE_MS = 6000;
