import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Group members on the Java client. `members.ts` describes the lines in and out. */
public class Members {
  static final Set<String> running = ConcurrentHashMap.newKeySet();

  public static void main(String[] args) throws Exception {
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = lines.readLine()) != null; ) {
      String[] words = line.split(" ");
      if (words[0].equals("stop")) running.remove(words[1]);
      else if (running.add(words[1])) new Thread(() -> consume(args[0], words)).start();
    }
    System.exit(0);
  }

  static void consume(String bootstrap, String[] words) {
    String name = words[1], topic = words[3];
    Map<String, Object> config =
        new HashMap<>(Map.of("bootstrap.servers", bootstrap, "client.id", name, "group.id", words[2]));
    for (int at = 4; at < words.length; at++) config.put(words[at].split("=")[0], words[at].split("=")[1]);
    var listener = new ConsumerRebalanceListener() {
      public void onPartitionsAssigned(Collection<TopicPartition> partitions) {}

      public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
        if (!partitions.isEmpty()) System.out.println(name + " revoked " + partitions.size());
      }
    };
    try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
      if (topic.startsWith("^")) consumer.subscribe(new SubscriptionPattern(topic), listener);
      else consumer.subscribe(List.of(topic), listener);
      while (running.contains(name)) {
        for (var record : consumer.poll(Duration.ofMillis(200))) System.out.println(name + " read " + record.value());
      }
    } catch (RuntimeException error) {
      System.out.println(name + " failed " + error);
    }
    System.out.println(name + " stopped");
  }
}
