import java.io.IOException;
import java.nio.file.*;
import java.util.Properties;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Fills a topic's partitions evenly. Takes the topic, the file of values, two counts, and settings as key=value. */
public class Fill {
  public static void main(String[] args) throws IOException {
    var values = Files.readAllLines(Path.of(args[1])).stream().map(String::getBytes).toList();
    int records = Integer.parseInt(args[2]), partitions = Integer.parseInt(args[3]);
    var settings = new Properties();
    // A batch then leaves because it is full, however slow the machine.
    settings.put("linger.ms", "1000");
    for (int at = 4; at < args.length; at++) settings.put(args[at].split("=")[0], args[at].split("=")[1]);
    Callback onStored = (where, error) -> {
      if (error != null) Lap.fail(error);
    };
    try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
      for (int at = 0; at < records; at++) {
        var value = values.get(at / partitions % values.size());
        producer.send(new ProducerRecord<>(args[0], at % partitions, null, value), onStored);
      }
    }
  }
}
