import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Phaser;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * Stock consumers with their default settings, which subscribe at one moment as a new group. It prints how many
 * ms pass until each has an equal share and every partition has one owner, and keeps them polling.
 * Arguments: address, topic, group, group.protocol, members, partitions.
 */
public class SettlingGroup {
  static final Duration POLL_PAUSE = Duration.ofMillis(50);
  static final Map<Integer, Set<TopicPartition>> owned = new ConcurrentHashMap<>();

  public static void main(String[] args) throws InterruptedException {
    Thread.setDefaultUncaughtExceptionHandler(
        (thread, error) -> {
          error.printStackTrace();
          Runtime.getRuntime().halt(1);
        });
    Map<String, Object> settings =
        Map.of("bootstrap.servers", args[0], "group.id", args[2], "group.protocol", args[3]);
    int members = Integer.parseInt(args[4]);
    int partitions = Integer.parseInt(args[5]);
    var connected = new Phaser(members + 1);
    for (int index = 0; index < members; index++) {
      int member = index;
      new Thread(() -> consume(member, settings, args[1], connected)).start();
    }
    connected.arriveAndAwaitAdvance();
    long startedAt = System.nanoTime();
    System.out.println("subscribing");
    while (!isSettled(members, partitions)) Thread.sleep(5);
    System.out.println("settled " + (System.nanoTime() - startedAt) / 1_000_000);
  }

  static void consume(int member, Map<String, Object> settings, String topic, Phaser connected) {
    var bytes = new ByteArrayDeserializer();
    var consumer = new KafkaConsumer<>(settings, bytes, bytes);
    consumer.partitionsFor(topic);
    connected.arriveAndAwaitAdvance();
    consumer.subscribe(List.of(topic));
    while (true) {
      // A poll that may wait spins while a heartbeat is due, and a hundred of those starve the network threads.
      consumer.poll(Duration.ZERO);
      owned.put(member, Set.copyOf(consumer.assignment()));
      LockSupport.parkNanos(POLL_PAUSE.toNanos());
    }
  }

  static boolean isSettled(int members, int partitions) {
    var shares = List.copyOf(owned.values());
    return shares.stream().filter(share -> share.size() == partitions / members).count() == members
        && shares.stream().flatMap(Set::stream).distinct().count() == partitions;
  }
}
