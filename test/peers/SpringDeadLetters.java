import static org.springframework.kafka.support.KafkaHeaders.*;

import java.util.*;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.record.TimestampType;
import org.springframework.context.annotation.*;
import org.springframework.kafka.annotation.*;
import org.springframework.kafka.config.*;
import org.springframework.kafka.core.*;
import org.springframework.kafka.listener.*;
import org.springframework.messaging.handler.annotation.Header;

/**
 * Takes a record of topic "orders": a command, its partition, offset and timestamp, and then headers as NAME=HEX.
 * "write" prints the dead letter that Spring Kafka makes of it. "read" prints what a listener finds in its headers.
 */
public class SpringDeadLetters {
  static final HexFormat HEX = HexFormat.of();

  public static void main(String[] args) {
    var headers = new RecordHeaders();
    for (String header : Arrays.copyOfRange(args, 4, args.length))
      headers.add(header.split("=")[0], HEX.parseHex(header.split("=")[1]));
    var record = new ConsumerRecord<Object, Object>("orders", Integer.parseInt(args[1]), Long.parseLong(args[2]),
        Long.parseLong(args[3]), TimestampType.CREATE_TIME, 0, 0, null, "value", headers, Optional.empty());
    if (args[0].equals("write")) write(record);
    else read(record);
  }

  static void write(ConsumerRecord<Object, Object> record) {
    var template = new KafkaTemplate<>(new DefaultKafkaProducerFactory<>(Map.of()));
    new DeadLetterPublishingRecoverer(template) {
      @Override
      protected void publish(
          ProducerRecord<Object, Object> letter, KafkaOperations<Object, Object> unused, ConsumerRecord<?, ?> from) {
        System.out.println(letter.topic() + "-" + letter.partition());
        letter.headers().forEach(header -> System.out.println(header.key() + "=" + HEX.formatHex(header.value())));
      }
    }.accept(record, new ListenerExecutionFailedException("Listener failed", "billing", new IllegalStateException("no")));
  }

  /** The container is not started. Its listener gets the record as if it had been polled. */
  @SuppressWarnings("unchecked")
  static void read(ConsumerRecord<Object, Object> record) {
    try (var context = new AnnotationConfigApplicationContext(Application.class)) {
      var container = context.getBean(KafkaListenerEndpointRegistry.class).getListenerContainer("dlt");
      var listener = container.getContainerProperties().getMessageListener();
      ((AcknowledgingConsumerAwareMessageListener<Object, Object>) listener).onMessage(record, null, null);
    }
  }

  @EnableKafka
  @Configuration(proxyBeanMethods = false)
  public static class Application {
    @Bean
    public ConcurrentKafkaListenerContainerFactory<Object, Object> kafkaListenerContainerFactory() {
      var factory = new ConcurrentKafkaListenerContainerFactory<Object, Object>();
      factory.setConsumerFactory(new DefaultKafkaConsumerFactory<>(Map.of()));
      return factory;
    }

    @KafkaListener(id = "dlt", topics = "orders-dlt", autoStartup = "false")
    public void listen(
        String value,
        @Header(DLT_ORIGINAL_TOPIC) String topic,
        @Header(DLT_ORIGINAL_PARTITION) int partition,
        @Header(DLT_ORIGINAL_OFFSET) long offset,
        @Header(DLT_ORIGINAL_TIMESTAMP) long timestamp,
        @Header(DLT_ORIGINAL_TIMESTAMP_TYPE) String timestampType,
        @Header(DLT_ORIGINAL_CONSUMER_GROUP) String group,
        @Header(DLT_EXCEPTION_FQCN) String type,
        @Header(DLT_EXCEPTION_CAUSE_FQCN) String causeType,
        @Header(DLT_EXCEPTION_MESSAGE) String message,
        @Header(DLT_EXCEPTION_STACKTRACE) String stack) {
      for (Object each : List.of(topic, partition, offset, timestamp, timestampType, group, type, causeType, message))
        System.out.println(each);
      System.out.println(stack.lines().findFirst().orElseThrow());
    }
  }
}
