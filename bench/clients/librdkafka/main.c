// librdkafka's turn. bench/turn.ts gives the job, and bench/lap/ has the same steps for JavaScript.
#include <err.h>
#include <librdkafka/rdkafka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SAMPLE_EVERY = 997, MAX_SAMPLES = 10000, MAX_PARTITIONS = 1000, BATCH = 1000 };
// The fields of a line in the file of records. Three names and values of headers follow the key.
enum { VALUE, KEY, HEADERS, FIELDS = HEADERS + 6 };

static const char *topic;
static char *samples[MAX_SAMPLES][FIELDS];
static size_t sample_count, value_bytes;
static int is_cold_start;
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

static void finish_cold_start(void) {
  printf("{\"records\":1");
  finish();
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
  size_t id = message->len == value_bytes ? atoi((char *)message->payload + strlen("{\"id\":")) : sample_count;
  if (id >= sample_count || memcmp(samples[id][VALUE], message->payload, value_bytes)) {
    errx(1, "It read a value that was not written: %.*s", (int)message->len, (char *)message->payload);
  }
}

// It parses a message's headers only when it is asked for them.
static size_t size_of_headers(const rd_kafka_message_t *message) {
  rd_kafka_headers_t *headers;
  if (rd_kafka_message_headers(message, &headers)) return 0;
  const char *name;
  const void *value;
  size_t sum = 0;
  for (size_t at = 0, size; !rd_kafka_header_get_all(headers, at, &name, &value, &size); at++) sum += strlen(name) + size;
  return sum;
}

// By default it leaves CRCs unchecked.
static void consume(void) {
  set("group.id", getenv("LAP_GROUP"));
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
      if (is_cold_start) finish_cold_start();
      if (records++ == 0) start();
      bytes += message->len;
      if (message->key) bytes += message->key_len + size_of_headers(message);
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

// With no flags it sends the value from our memory, without a copy.
static rd_kafka_resp_err_t send_sample(rd_kafka_t *client, rd_kafka_topic_t *to, char **fields) {
  if (!fields[KEY]) {
    int failed = rd_kafka_produce(to, RD_KAFKA_PARTITION_UA, 0, fields[VALUE], value_bytes, NULL, 0, NULL);
    return failed ? rd_kafka_last_error() : 0;
  }
  char **header = fields + HEADERS;
  return rd_kafka_producev(client, RD_KAFKA_V_RKT(to), RD_KAFKA_V_VALUE(fields[VALUE], value_bytes),
                           RD_KAFKA_V_KEY(fields[KEY], strlen(fields[KEY])), RD_KAFKA_V_HEADER(header[0], header[1], -1),
                           RD_KAFKA_V_HEADER(header[2], header[3], -1), RD_KAFKA_V_HEADER(header[4], header[5], -1),
                           RD_KAFKA_V_END);
}

static void send_samples(rd_kafka_t *client, rd_kafka_topic_t *to) {
  for (size_t at = 0; at < sample_count; at++) {
    for (rd_kafka_resp_err_t error; (error = send_sample(client, to, samples[at]));) {
      if (error != RD_KAFKA_RESP_ERR__QUEUE_FULL) errx(1, "%s", rd_kafka_err2str(error));
      rd_kafka_poll(client, 1);
    }
    if (at % BATCH == 0) rd_kafka_poll(client, 0);
  }
}

// By default it waits for all replicas, lingers, makes batches of up to 1 MB, and holds 100,000 records.
static void produce(void) {
  // The workload asks for it.
  set("enable.idempotence", "true");
  set("compression.type", getenv("LAP_CODEC"));
  rd_kafka_conf_set_dr_msg_cb(conf, on_stored);
  rd_kafka_t *client = new_client(RD_KAFKA_PRODUCER);
  rd_kafka_topic_t *to = rd_kafka_topic_new(client, topic, NULL);
  if (is_cold_start) {
    send_sample(client, to, samples[0]);
    rd_kafka_flush(client, -1);
    finish_cold_start();
  }
  send_samples(client, to);
  rd_kafka_flush(client, -1);
  start();
  long records = 0;
  for (; !is_over(records); records += sample_count) send_samples(client, to);
  rd_kafka_flush(client, -1);
  printf("{\"records\":%ld,\"written\":%ld", records, written);
  finish();
}

static void read_samples(const char *path) {
  FILE *file = fopen(path, "r");
  if (!file) err(1, "%s", path);
  char *line = NULL;
  for (size_t room; sample_count < MAX_SAMPLES && getline(&line, &room, file) > 0; line = NULL, sample_count++) {
    for (int at = 0; at < FIELDS; at++) samples[sample_count][at] = strtok(at ? NULL : line, "\t\n");
  }
  value_bytes = strlen(samples[0][VALUE]);
}

int main(void) {
  const char *task = getenv("LAP_TASK"), *user = getenv("LAP_USER");
  topic = getenv("LAP_TOPIC");
  read_samples(getenv("LAP_RECORDS"));
  seconds = atof(getenv("LAP_SECONDS"));
  limit = atol(getenv("LAP_LIMIT"));
  is_cold_start = strncmp(task, "first-", 6) == 0;
  // For a cold start. The other tasks start the clock again.
  start();
  conf = rd_kafka_conf_new();
  set("bootstrap.servers", getenv("LAP_SERVER"));
  if (*user) {
    set("security.protocol", "SASL_SSL");
    set("ssl.ca.location", getenv("LAP_CA"));
    set("sasl.mechanism", "PLAIN");
    set("sasl.username", user);
    set("sasl.password", user);
    // The relay listens on IPv4 alone.
    set("broker.address.family", "v4");
  }
  if (strcmp(task, "consume") == 0 || strcmp(task, "first-record") == 0) consume();
  else produce();
}
