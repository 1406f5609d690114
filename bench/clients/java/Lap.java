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

/** The Java client's turn. bench/native.ts gives the arguments, and bench/lap/ has the same steps for JavaScript. */
public class Lap {
  static final int SAMPLE_EVERY = 997;
  static final OperatingSystemMXBean SYSTEM = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);

  static final Properties settings = new Properties();
  static String topic;
  static List<String> values;
  static double seconds;
  static long limit, startedAt, cpuAtStart;

  public static void main(String[] args) throws IOException {
    settings.put("bootstrap.servers", args[1]);
    topic = args[2];
    values = Files.readAllLines(Path.of(args[4]));
    seconds = Double.parseDouble(args[5]);
    limit = Long.parseLong(args[6]);
    if (args[0].equals("consume")) consume(args[3]);
    else if (args[0].equals("share")) share(args[3], args[7]);
    else produce();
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
    var known = new HashSet<>(values);
    long records = 0, bytes = 0;
    var nextOffsets = new long[1000];
    for (;;) {
      for (var record : poll.apply(Duration.ofSeconds(1))) {
        if (records++ == 0) start();
        bytes += record.value().length;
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
  static void produce() throws IOException {
    // Sixteen times the default: the broker's work goes by the number of batches.
    settings.put("batch.size", "262144");
    // The system then sizes the socket's buffer. The default is 128 KiB.
    settings.put("send.buffer.bytes", "-1");
    var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
    var encoded = values.stream().map(String::getBytes).toList();
    var written = new AtomicLong();
    Callback onStored = (where, error) -> {
      if (error != null) fail(error);
      written.incrementAndGet();
    };
    Runnable send = () -> encoded.forEach(value -> producer.send(new ProducerRecord<>(topic, value), onStored));
    send.run();
    producer.flush();
    start();
    long records = 0;
    for (; !isOver(records); records += encoded.size()) send.run();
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

  static void fail(Exception error) {
    error.printStackTrace();
    Runtime.getRuntime().halt(1);
  }
}
