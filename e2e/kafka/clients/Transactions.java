import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.*;

/** The Java client's part of `transactions.test.ts`, which describes it. */
public class Transactions {
  static String bootstrap;

  public static void main(String[] args) throws Exception {
    bootstrap = args[0];
    String in = args[1] + "-in", out = args[1] + "-out";
    var first = producer(args[1]);
    for (String value : List.of("a", "aborted", "b", "fenced")) {
      first.beginTransaction();
      for (int partition = 0; partition < 2; partition++) first.send(new ProducerRecord<>(in, partition, null, value));
      first.flush();
      if (value.equals("aborted")) first.abortTransaction();
      else if (!value.equals("fenced")) first.commitTransaction();
    }
    var second = producer(args[1]);
    try {
      first.commitTransaction();
    } catch (KafkaException error) {
      System.out.println("fenced");
    }

    Map<String, Object> config = Map.of("bootstrap.servers", bootstrap, "group.id", args[1],
        "isolation.level", "read_committed", "auto.offset.reset", "earliest", "enable.auto.commit", false);
    try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(List.of(in));
      for (int count = 0; count < 4; ) {
        var records = consumer.poll(Duration.ofMillis(200));
        if (records.isEmpty()) continue;
        second.beginTransaction();
        for (var record : records) second.send(new ProducerRecord<>(out, record.value().toUpperCase()));
        second.sendOffsetsToTransaction(records.nextOffsets(), consumer.groupMetadata());
        second.commitTransaction();
        count += records.count();
      }
    }
    System.exit(0);
  }

  static KafkaProducer<String, String> producer(String id) {
    Map<String, Object> config = Map.of("bootstrap.servers", bootstrap, "transactional.id", id);
    var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer());
    producer.initTransactions();
    return producer;
  }
}
