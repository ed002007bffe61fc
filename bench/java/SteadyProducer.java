import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * The stock producer with its default settings. Every 20 ms it sends a record to each partition of each topic.
 * After each round it prints the longest wait, in ms, that ended since the round before, and the age of the
 * oldest record that is still unacknowledged. Arguments: addresses, topics.
 */
public class SteadyProducer {
  public static void main(String[] args) throws InterruptedException {
    var text = new StringSerializer();
    var producer = new KafkaProducer<>(Map.of("bootstrap.servers", args[0]), text, text);
    var partitions =
        Arrays.stream(args).skip(1).flatMap(topic -> producer.partitionsFor(topic).stream()).toList();
    var unacknowledged = new ConcurrentSkipListSet<Long>();
    var longestNs = new AtomicLong();
    while (true) {
      for (var partition : partitions) {
        long sentAt = System.nanoTime();
        unacknowledged.add(sentAt);
        producer.send(
            new ProducerRecord<>(partition.topic(), partition.partition(), null, "probe"),
            (metadata, error) -> {
              if (error != null) {
                error.printStackTrace();
                Runtime.getRuntime().halt(1);
              }
              longestNs.accumulateAndGet(System.nanoTime() - sentAt, Math::max);
              unacknowledged.remove(sentAt);
            });
      }
      Thread.sleep(20);
      Long oldest = unacknowledged.ceiling(Long.MIN_VALUE);
      long waitingNs = oldest == null ? 0 : System.nanoTime() - oldest;
      System.out.println("waited " + longestNs.getAndSet(0) / 1_000_000 + " " + waitingNs / 1_000_000);
    }
  }
}
