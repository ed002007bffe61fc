import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.*;
import org.apache.kafka.common.serialization.*;

/** Drives Kafka's Java client, with default settings unless a scenario names one, and prints what it sees. */
public class Scenarios {
  static String address;

  public static void main(String[] args) throws Exception {
    address = args[0];
    List<String> rest = List.of(args).subList(2, args.length);
    switch (args[1]) {
      case "produce" -> produce(Integer.parseInt(rest.get(0)), rest.subList(1, rest.size()));
      case "consume" -> consume(rest);
      case "stream" -> stream(rest.get(0));
      case "admin" -> admin();
      default -> throw new IllegalArgumentException(args[1]);
    }
  }

  /** Each target is topic:codec:acks. */
  static void produce(int count, List<String> targets) throws Exception {
    for (String target : targets) {
      String[] parts = target.split(":");
      try (var producer = producer(Map.of("compression.type", parts[1], "acks", parts[2]))) {
        List<Future<RecordMetadata>> sent = new ArrayList<>();
        for (int i = 0; i < count; i++) {
          sent.add(producer.send(new ProducerRecord<>(parts[0], "key-" + i, "value-" + i + "-".repeat(100))));
        }
        for (var each : sent) each.get();
      }
    }
  }

  /** Prints topic, key and value of every record in partition 0. */
  static void consume(List<String> topics) {
    try (var consumer = consumer(topics, Map.of())) {
      var ends = consumer.endOffsets(consumer.assignment());
      while (ends.entrySet().stream().anyMatch(end -> consumer.position(end.getKey()) < end.getValue())) {
        for (var record : consumer.poll(Duration.ofMillis(100))) print(record.topic(), record.key(), record.value());
      }
    }
  }

  /** Produces numbers until standard input has a line, and prints them as one consumer receives them. */
  static void stream(String topic) throws Exception {
    var total = CompletableFuture.supplyAsync(() -> {
      try (var producer = producer(Map.of())) {
        Queue<Future<RecordMetadata>> pending = new ArrayDeque<>();
        int count = 0;
        for (; System.in.available() == 0; count++) {
          pending.add(producer.send(new ProducerRecord<>(topic, count + " " + "-".repeat(2000))));
          if (pending.size() > 60) pending.remove().get();
          if (count % 30 == 0) Thread.sleep(1);
        }
        for (var each : pending) each.get();
        return count;
      } catch (Exception error) {
        throw new CompletionException(error);
      }
    });
    try (var consumer = consumer(List.of(topic), Map.of())) {
      for (int received = 0; received < total.getNow(Integer.MAX_VALUE); ) {
        for (var record : consumer.poll(Duration.ofMillis(100))) {
          print(record.offset(), record.value().split(" ")[0]);
          received++;
        }
      }
    }
    print("sent", total.get());
  }

  static void admin() throws Exception {
    try (var admin = Admin.create(settings(Map.of())); var producer = producer(Map.of())) {
      var topic = new NewTopic("made", Optional.of(2), Optional.empty()).configs(Map.of("storage.engine", "kv"));
      var created = admin.createTopics(List.of(topic));
      print("engine", created.config("made").get().get("storage.engine").value());
      var id = created.topicId("made").get();
      var byId = TopicCollection.ofTopicIds(List.of(id));
      print("by id", admin.describeTopics(byId).allTopicIds().get().get(id).name());
      print("partitions", admin.describeTopics(List.of("made")).allTopicNames().get().get("made").partitions().size());
      print("listed", admin.listTopics().names().get().contains("made"));
      print("nodes", admin.describeCluster().nodes().get().size());

      for (long time : List.of(1000L, 3000L, 2000L)) producer.send(new ProducerRecord<>("made", 0, time, "k", "v")).get();
      var partition = new TopicPartition("made", 0);
      for (var spec : List.of(OffsetSpec.earliest(), OffsetSpec.forTimestamp(1001), OffsetSpec.maxTimestamp(), OffsetSpec.latest())) {
        print("offset", admin.listOffsets(Map.of(partition, spec)).partitionResult(partition).get().offset());
      }

      printFailure(() -> admin.createTopics(List.of(topic)).all().get());
      printFailure(() -> admin.createTopics(List.of(new NewTopic("other", 1, (short) 1).configs(Map.of("colour", "1")))).all().get());
      admin.deleteTopics(byId).all().get();
      print("listed", admin.listTopics().names().get().contains("made"));
    }
  }

  static Map<String, Object> settings(Map<String, String> extra) {
    Map<String, Object> settings = new HashMap<>(extra);
    settings.put("bootstrap.servers", address);
    return settings;
  }

  static KafkaProducer<String, String> producer(Map<String, String> extra) {
    return new KafkaProducer<>(settings(extra), new StringSerializer(), new StringSerializer());
  }

  static KafkaConsumer<String, String> consumer(List<String> topics, Map<String, String> extra) {
    var consumer = new KafkaConsumer<>(settings(extra), new StringDeserializer(), new StringDeserializer());
    consumer.assign(topics.stream().map(topic -> new TopicPartition(topic, 0)).toList());
    consumer.seekToBeginning(consumer.assignment());
    return consumer;
  }

  static void printFailure(Callable<?> action) {
    try {
      print("no failure", action.call());
    } catch (Exception error) {
      print(error instanceof ExecutionException ? error.getCause() : error);
    }
  }

  static void print(Object... fields) {
    System.out.println(String.join(" ", Arrays.stream(fields).map(String::valueOf).toList()));
  }
}
