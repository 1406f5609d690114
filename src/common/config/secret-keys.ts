/** The names of brokers' and topics' configs whose values must not be shown. */
export const SECRET_KEY = /password|passphrase|secret|jaas|credential|token$|\bkey$/i;
