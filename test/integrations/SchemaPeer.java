import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.TextFormat;
import java.io.ByteArrayOutputStream;
import java.net.URI;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.everit.json.schema.loader.SchemaLoader;
import org.json.JSONObject;

/**
 * Reads and writes the registry's format with Java's client and each format's own Java library.
 *
 * SERVERS REGISTRY TOPIC read: prints the value of the first record.
 * SERVERS REGISTRY TOPIC write ID JSON: writes it in Avro twice, with the id before the payload and then in a header.
 */
public class SchemaPeer {
  public static void main(String[] args) throws Exception {
    Map<String, Object> config = Map.of("bootstrap.servers", args[0], "auto.offset.reset", "earliest");
    if (args[3].equals("read")) System.out.println(decode(args[1], firstValue(config, args[2])));
    else write(config, args[1], args[2], Integer.parseInt(args[4]), args[5]);
  }

  static JsonNode lookUp(String registry, int id) throws Exception {
    return new ObjectMapper().readTree(URI.create(registry + "/schemas/ids/" + id).toURL().openStream());
  }

  static byte[] firstValue(Map<String, Object> config, String topic) {
    try (var consumer = new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      consumer.assign(List.of(new TopicPartition(topic, 0)));
      return consumer.poll(Duration.ofMinutes(2)).iterator().next().value();
    }
  }

  static String decode(String registry, byte[] value) throws Exception {
    var bytes = ByteBuffer.wrap(value);
    if (bytes.get() != 0) throw new IllegalArgumentException("The first byte is not 0.");
    var found = lookUp(registry, bytes.getInt());
    var schema = found.get("schema").asText();
    switch (found.path("schemaType").asText("AVRO")) {
      case "PROTOBUF":
        var proto = FileDescriptorProto.parseFrom(Base64.getDecoder().decode(schema));
        var file = FileDescriptor.buildFrom(proto, new FileDescriptor[0]);
        var input = CodedInputStream.newInstance(rest(bytes));
        int indexes = input.readSInt32();
        var type = file.getMessageTypes().get(indexes == 0 ? 0 : input.readSInt32());
        return type.getFullName() + " " + TextFormat.shortDebugString(DynamicMessage.parseFrom(type, input));
      case "JSON":
        var text = new String(rest(bytes), "UTF-8");
        SchemaLoader.load(new JSONObject(schema)).validate(new JSONObject(text));
        return text;
      default:
        var decoder = DecoderFactory.get().binaryDecoder(rest(bytes), null);
        var datum = new GenericDatumReader<>(new Schema.Parser().parse(schema)).read(null, decoder);
        if (!decoder.isEnd()) throw new IllegalArgumentException("Bytes are left over.");
        return datum.toString();
    }
  }

  static byte[] rest(ByteBuffer bytes) {
    var rest = new byte[bytes.remaining()];
    bytes.get(rest);
    return rest;
  }

  static void write(Map<String, Object> config, String registry, String topic, int id, String json) throws Exception {
    var schema = new Schema.Parser().parse(lookUp(registry, id).get("schema").asText());
    var datum = new GenericDatumReader<>(schema).read(null, DecoderFactory.get().jsonDecoder(schema, json));
    var payload = new ByteArrayOutputStream();
    new GenericDatumWriter<>(schema).write(datum, EncoderFactory.get().directBinaryEncoder(payload, null));
    var prefix = ByteBuffer.allocate(5).put((byte) 0).putInt(id).array();
    var prefixed = ByteBuffer.allocate(5 + payload.size()).put(prefix).put(payload.toByteArray()).array();
    var bare = new ProducerRecord<byte[], byte[]>(topic, payload.toByteArray());
    bare.headers().add("__value_schema_id", prefix);
    try (var producer = new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer())) {
      producer.send(new ProducerRecord<>(topic, prefixed)).get();
      producer.send(bare).get();
    }
  }
}
