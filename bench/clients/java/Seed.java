import java.io.IOException;
import java.nio.file.*;
import java.util.Properties;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Writes the batches that bench/fill.ts repeats. Takes the topic, the file of values, a count, and key=value settings. */
public class Seed {
  public static void main(String[] args) throws IOException {
    var values = Files.readAllLines(Path.of(args[1])).stream().map(String::getBytes).toList();
    var settings = new Properties();
    // A batch then leaves because it is full, however slow the machine.
    settings.put("linger.ms", "10000");
    // It learns how well the values compress from the batches that it has sent, so it must not run far ahead of them.
    settings.put("buffer.memory", "262144");
    for (int at = 3; at < args.length; at++) settings.put(args[at].split("=")[0], args[at].split("=")[1]);
    try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
      for (int at = 0; at < Integer.parseInt(args[2]); at++) {
        producer.send(new ProducerRecord<>(args[0], values.get(at % values.size())), (where, error) -> {
          if (error != null) Lap.fail(error);
        });
      }
    }
  }
}
