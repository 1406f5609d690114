// librdkafka's turn. bench/native.ts gives the arguments, and bench/lap/ has the same steps for JavaScript.
#include <err.h>
#include <librdkafka/rdkafka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SAMPLE_EVERY = 997, VALUES = 1000, MAX_PARTITIONS = 1000, BATCH = 1000 };

static const char *topic, *group;
static char *values[VALUES];
static size_t value_bytes;
static double seconds, started_at, cpu_at_start;
static long limit, written;
static rd_kafka_conf_t *conf;
static char reason[512];

static double read_clock(clockid_t id) {
  struct timespec now;
  clock_gettime(id, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

static void start(void) {
  started_at = read_clock(CLOCK_MONOTONIC);
  cpu_at_start = read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

static int is_over(long records) { return records >= limit || read_clock(CLOCK_MONOTONIC) - started_at >= seconds; }

// Ends the JSON object that the caller began, and the process.
static void finish(void) {
  printf(",\"seconds\":%f,\"cpuSeconds\":%f", read_clock(CLOCK_MONOTONIC) - started_at,
         read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu_at_start);
  // Without /proc, the peak stays unknown.
  FILE *status = fopen("/proc/self/status", "r");
  char line[256];
  for (long peak; status && fgets(line, sizeof line, status);) {
    if (sscanf(line, "VmHWM: %ld", &peak) == 1) printf(",\"peakBytes\":%ld", 1024 * peak);
  }
  printf(",\"version\":\"%s\"}", rd_kafka_version_str());
  fflush(stdout);
  _Exit(0);
}

static void set(const char *key, const char *value) {
  if (rd_kafka_conf_set(conf, key, value, reason, sizeof reason)) errx(1, "%s", reason);
}

static rd_kafka_t *new_client(rd_kafka_type_t type) {
  rd_kafka_t *client = rd_kafka_new(type, conf, reason, sizeof reason);
  if (!client) errx(1, "%s", reason);
  return client;
}

// A value begins with its place in the list.
static void check_value(const rd_kafka_message_t *message) {
  size_t id = message->len == value_bytes ? atoi((char *)message->payload + strlen("{\"id\":")) : VALUES;
  if (id >= VALUES || memcmp(values[id], message->payload, value_bytes)) {
    errx(1, "It read a value that was not written: %.*s", (int)message->len, (char *)message->payload);
  }
}

// By default it leaves CRCs unchecked.
static void consume(void) {
  set("group.id", group);
  set("auto.offset.reset", "earliest");
  // Once its queue is full it stops fetching, by default for a second. Before 2.2 that cannot be changed.
  if (rd_kafka_version() >= 0x02020000) set("fetch.queue.backoff.ms", "10");
  // Ten times the default, so that small records do not fill the queue before its 64 MB do.
  set("queued.min.messages", "1000000");
  rd_kafka_t *client = new_client(RD_KAFKA_CONSUMER);
  rd_kafka_poll_set_consumer(client);
  rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(1);
  rd_kafka_topic_partition_list_add(topics, topic, RD_KAFKA_PARTITION_UA);
  if (rd_kafka_subscribe(client, topics)) errx(1, "It could not subscribe to %s.", topic);

  rd_kafka_queue_t *queue = rd_kafka_queue_get_consumer(client);
  rd_kafka_message_t *messages[BATCH];
  long records = 0, bytes = 0, next_offsets[MAX_PARTITIONS] = {0};
  for (;;) {
    // The batch call is its quickest way to read.
    ssize_t count = rd_kafka_consume_batch_queue(queue, 100, messages, BATCH);
    for (ssize_t at = 0; at < count; at++) {
      rd_kafka_message_t *message = messages[at];
      if (message->err) errx(1, "%s", rd_kafka_message_errstr(message));
      if (records++ == 0) start();
      bytes += message->len;
      next_offsets[message->partition] = message->offset + 1;
      if (records % SAMPLE_EVERY == 0 || records == limit) {
        check_value(message);
        if (is_over(records)) {
          long offsets = 0;
          for (int partition = 0; partition < MAX_PARTITIONS; partition++) offsets += next_offsets[partition];
          printf("{\"records\":%ld,\"bytes\":%ld,\"offsets\":%ld", records, bytes, offsets);
          finish();
        }
      }
      rd_kafka_message_destroy(message);
    }
  }
}

static void on_stored(rd_kafka_t *client, const rd_kafka_message_t *message, void *opaque) {
  if (message->err) errx(1, "%s", rd_kafka_err2str(message->err));
  written++;
}

static void send_values(rd_kafka_t *client, rd_kafka_topic_t *to) {
  for (int at = 0; at < VALUES; at++) {
    // With no flags it sends from our memory, without a copy.
    while (rd_kafka_produce(to, RD_KAFKA_PARTITION_UA, 0, values[at], value_bytes, NULL, 0, NULL)) {
      if (rd_kafka_last_error() != RD_KAFKA_RESP_ERR__QUEUE_FULL) errx(1, "%s", rd_kafka_err2str(rd_kafka_last_error()));
      rd_kafka_poll(client, 1);
    }
  }
  rd_kafka_poll(client, 0);
}

// By default it waits for all replicas, lingers, makes batches of up to 1 MB, and holds 100,000 records.
static void produce(void) {
  // The workload asks for it.
  set("enable.idempotence", "true");
  rd_kafka_conf_set_dr_msg_cb(conf, on_stored);
  rd_kafka_t *client = new_client(RD_KAFKA_PRODUCER);
  rd_kafka_topic_t *to = rd_kafka_topic_new(client, topic, NULL);
  send_values(client, to);
  rd_kafka_flush(client, -1);
  start();
  long records = 0;
  for (; !is_over(records); records += VALUES) send_values(client, to);
  rd_kafka_flush(client, -1);
  printf("{\"records\":%ld,\"written\":%ld", records, written);
  finish();
}

int main(int argc, char **argv) {
  topic = argv[3];
  group = argv[4];
  FILE *file = fopen(argv[5], "r");
  for (size_t at = 0, room; at < VALUES; at++) {
    room = 0;
    if (!file || getline(&values[at], &room, file) < 0) err(1, "%s", argv[5]);
  }
  value_bytes = strcspn(values[0], "\n");
  seconds = atof(argv[6]);
  limit = atol(argv[7]);
  conf = rd_kafka_conf_new();
  set("bootstrap.servers", argv[2]);
  if (strcmp(argv[1], "consume") == 0) consume();
  else produce();
}
