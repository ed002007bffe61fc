import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * The stock consumer on an assigned partition, in place of Kafka's consumer performance tool, which needs
 * a group. It reads the topic over and over, and prints its total of records every 10 ms.
 * Arguments: address, topic.
 */
public class AssignedConsumer {
  public static void main(String[] args) {
    // The sizes and the checksum setting are those of the performance tool.
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers", args[0],
            "receive.buffer.bytes", 2 << 20,
            "max.partition.fetch.bytes", 1 << 20,
            "check.crcs", false,
            // The fetch that is sent ahead at the topic's end must not hold up the next pass.
            "fetch.max.wait.ms", 0);
    var bytes = new ByteArrayDeserializer();
    var consumer = new KafkaConsumer<>(settings, bytes, bytes);
    var partition = new TopicPartition(args[1], 0);
    consumer.assign(List.of(partition));
    consumer.seek(partition, 0);
    long endOffset = consumer.endOffsets(List.of(partition)).get(partition);

    long total = 0;
    long printedAtMs = 0;
    while (true) {
      total += consumer.poll(Duration.ofMillis(100)).count();
      if (consumer.position(partition) >= endOffset) consumer.seek(partition, 0);
      if (System.currentTimeMillis() - printedAtMs >= 10) {
        printedAtMs = System.currentTimeMillis();
        System.out.println("records " + total);
      }
    }
  }
}
