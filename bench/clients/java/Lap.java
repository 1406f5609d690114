import com.sun.management.OperatingSystemMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.*;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.serialization.*;

/** The Java client's turn. bench/turn.ts gives the job, and bench/lap/ has the same steps for JavaScript. */
public class Lap {
  static final int SAMPLE_EVERY = 997;
  static final OperatingSystemMXBean SYSTEM = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);

  static final Properties settings = new Properties();
  static final String task = job("TASK"), topic = job("TOPIC");
  static List<ProducerRecord<byte[], byte[]>> samples;
  static double seconds;
  static long limit, startedAt, cpuAtStart;

  static String job(String name) {
    return System.getenv("LAP_" + name);
  }

  public static void main(String[] args) throws Exception {
    settings.put("bootstrap.servers", job("SERVER"));
    if (!job("USER").isEmpty()) {
      settings.put("security.protocol", "SASL_SSL");
      settings.put("ssl.truststore.type", "PEM");
      settings.put("ssl.truststore.location", job("CA"));
      settings.put("sasl.mechanism", "PLAIN");
      settings.put("sasl.jaas.config",
          "org.apache.kafka.common.security.plain.PlainLoginModule required username=%1$s password=%1$s;".formatted(job("USER")));
    }
    samples = Seed.readRecords(topic, job("RECORDS"));
    seconds = Double.parseDouble(job("SECONDS"));
    limit = Long.parseLong(job("LIMIT"));
    // For a cold start. The other tasks start the clock again.
    start();
    switch (task) {
      case "consume", "first-record" -> consume(job("GROUP"));
      case "share" -> share(job("GROUP"), job("POLL"));
      default -> produce();
    }
  }

  /** By default it checks CRCs. */
  static void consume(String group) throws IOException {
    settings.put("group.id", group);
    settings.put("auto.offset.reset", "earliest");
    // The system then sizes the socket's buffer, as it does for the other clients. The default is 64 KiB.
    settings.put("receive.buffer.bytes", "-1");
    // Twenty times the default, to spread what a poll costs.
    settings.put("max.poll.records", "10000");
    var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    consumer.subscribe(List.of(topic));
    read(consumer::poll);
  }

  /** By default each poll accepts the records of the one before. */
  static void share(String group, String maxPollRecords) throws IOException {
    settings.put("group.id", group);
    settings.put("receive.buffer.bytes", "-1");
    settings.put("max.poll.records", maxPollRecords);
    var consumer = new KafkaShareConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    consumer.subscribe(List.of(topic));
    read(consumer::poll);
  }

  static void read(Function<Duration, ConsumerRecords<byte[], byte[]>> poll) throws IOException {
    var known = new HashSet<>(samples.stream().map(sample -> new String(sample.value())).toList());
    long records = 0, bytes = 0;
    var nextOffsets = new long[1000];
    for (;;) {
      for (var record : poll.apply(Duration.ofSeconds(1))) {
        if (records == 0 && task.equals("first-record")) finish("\"records\":1");
        if (records++ == 0) start();
        bytes += record.value().length;
        if (record.key() != null) {
          bytes += record.key().length;
          for (var header : record.headers()) bytes += header.key().length() + header.value().length;
        }
        nextOffsets[record.partition()] = record.offset() + 1;
        if (records % SAMPLE_EVERY != 0 && records != limit) continue;
        var text = new String(record.value());
        if (!known.contains(text)) throw new IOException("It read a value that was not written: " + text);
        if (isOver(records)) {
          finish("\"records\":" + records + ",\"bytes\":" + bytes + ",\"offsets\":" + Arrays.stream(nextOffsets).sum());
        }
      }
    }
  }

  /** By default it is idempotent, waits for all replicas, and lingers. */
  static void produce() throws Exception {
    settings.put("compression.type", job("CODEC"));
    // Sixteen times the default: the broker's work goes by the number of batches.
    settings.put("batch.size", "262144");
    // The system then sizes the socket's buffer. The default is 128 KiB.
    settings.put("send.buffer.bytes", "-1");
    var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
    if (task.equals("first-ack")) {
      producer.send(samples.get(0)).get();
      finish("\"records\":1");
    }
    var written = new AtomicLong();
    Callback onStored = (where, error) -> {
      if (error != null) Seed.fail(error);
      written.incrementAndGet();
    };
    Runnable send = () -> samples.forEach(sample -> producer.send(sample, onStored));
    send.run();
    producer.flush();
    start();
    long records = 0;
    for (; !isOver(records); records += samples.size()) send.run();
    producer.flush();
    finish("\"records\":" + records + ",\"written\":" + written);
  }

  static void start() {
    cpuAtStart = SYSTEM.getProcessCpuTime();
    startedAt = System.nanoTime();
  }

  static double elapsed() {
    return (System.nanoTime() - startedAt) / 1e9;
  }

  static boolean isOver(long records) {
    return records >= limit || elapsed() >= seconds;
  }

  static void finish(String counts) throws IOException {
    double elapsed = elapsed(), cpu = (SYSTEM.getProcessCpuTime() - cpuAtStart) / 1e9;
    System.out.print("{" + counts + ",\"seconds\":" + elapsed + ",\"cpuSeconds\":" + cpu);
    // Without /proc, the peak stays unknown.
    var status = Path.of("/proc/self/status");
    for (var line : Files.exists(status) ? Files.readAllLines(status) : List.<String>of()) {
      if (line.startsWith("VmHWM:")) System.out.print(",\"peakBytes\":" + 1024 * Long.parseLong(line.split("\\s+")[1]));
    }
    var build = new Properties();
    build.load(Lap.class.getResourceAsStream("/kafka/kafka-version.properties"));
    System.out.print(",\"version\":\"" + build.get("version") + "\"}");
    System.out.flush();
    Runtime.getRuntime().halt(0);
  }
}
