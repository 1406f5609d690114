/** No Kafka: loops that only call the handler. Timers fire late, so this is the most that any client can reach. */
export function loops({ keyed }, handle) {
  const encoder = new TextEncoder();
  async function loop(_, at) {
    for (let number = 0; ; number++) await handle(`loop-${at}`, encoder.encode(`${number}`));
  }
  return Promise.all(Array.from({ length: keyed.concurrency }, loop));
}
