import java.io.IOException;
import java.nio.file.*;
import java.util.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Writes the batches that bench/fill.ts repeats. Takes the topic, the file of records, a count, and key=value settings. */
public class Seed {
  public static void main(String[] args) throws IOException {
    var records = readRecords(args[0], args[1]);
    var settings = new Properties();
    // A batch then leaves because it is full, however slow the machine.
    settings.put("linger.ms", "10000");
    // It learns how well the values compress from the batches that it has sent, so it must not run far ahead of them.
    settings.put("buffer.memory", "262144");
    for (int at = 3; at < args.length; at++) settings.put(args[at].split("=")[0], args[at].split("=")[1]);
    try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
      for (int at = 0; at < Integer.parseInt(args[2]); at++) {
        producer.send(records.get(at % records.size()), (where, error) -> {
          if (error != null) fail(error);
        });
      }
    }
  }

  static void fail(Exception error) {
    error.printStackTrace();
    Runtime.getRuntime().halt(1);
  }

  /** bench/values.ts writes the file. */
  static List<ProducerRecord<byte[], byte[]>> readRecords(String topic, String file) throws IOException {
    return Files.readAllLines(Path.of(file)).stream().map(line -> {
      var fields = line.split("\t");
      var record = new ProducerRecord<>(topic, fields.length > 1 ? fields[1].getBytes() : null, fields[0].getBytes());
      for (int at = 2; at < fields.length; at += 2) record.headers().add(fields[at], fields[at + 1].getBytes());
      return record;
    }).toList();
  }
}
