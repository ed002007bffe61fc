import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.serialization.*;

/** Logs in over TLS, and prints what a user with the rules for `java-*` can and cannot do. */
public class Secure {
  static String address, caFile, user;

  static Map<String, Object> settings(String mechanism, String password, Map<String, Object> more) {
    String module = mechanism.equals("PLAIN") ? "plain.PlainLoginModule" : "scram.ScramLoginModule";
    Map<String, Object> all = new HashMap<>(more);
    all.putAll(Map.of(
      "bootstrap.servers", address,
      "security.protocol", "SASL_SSL",
      "ssl.truststore.type", "PEM",
      "ssl.truststore.location", caFile,
      "sasl.mechanism", mechanism,
      "sasl.jaas.config",
      "org.apache.kafka.common.security.%s required username=\"%s\" password=\"%s\";".formatted(module, user, password)));
    return all;
  }

  static String failureOf(Future<?> work) throws InterruptedException {
    try {
      work.get();
      return "none";
    } catch (ExecutionException error) {
      return error.getCause().getClass().getSimpleName();
    }
  }

  public static void main(String[] args) throws Exception {
    address = args[0];
    caFile = args[1];
    user = args[2];
    var transactional = settings("SCRAM-SHA-512", args[3], Map.of("transactional.id", "java-x"));
    try (var producer = new KafkaProducer<>(transactional, new StringSerializer(), new StringSerializer())) {
      producer.initTransactions();
      producer.beginTransaction();
      producer.send(new ProducerRecord<>("java-t", "hello"));
      producer.commitTransaction();
    }
    var member = Map.<String, Object>of("group.id", "java-g", "group.protocol", "consumer", "auto.offset.reset", "earliest");
    try (var consumer = new KafkaConsumer<>(settings("SCRAM-SHA-256", args[3], member), new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(List.of("java-t"));
      ConsumerRecords<String, String> records;
      do records = consumer.poll(Duration.ofMillis(100)); while (records.isEmpty());
      System.out.println(records.iterator().next().value());
      consumer.commitSync();
    }
    try (var admin = Admin.create(settings("PLAIN", args[3], Map.of()))) {
      System.out.println(admin.listTopics().names().get());
      System.out.println(failureOf(admin.deleteTopics(List.of("java-t")).all()));
      System.out.println(failureOf(admin.listConsumerGroupOffsets("other").all()));
    }
    try (var admin = Admin.create(settings("SCRAM-SHA-256", "wrong", Map.of()))) {
      System.out.println(failureOf(admin.listTopics().names()));
    }
  }
}
