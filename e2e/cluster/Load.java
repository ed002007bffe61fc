import java.io.*;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.*;
import org.apache.kafka.common.serialization.*;

/**
 * An idempotent producer with acks=all writes rising numbers to each partition, while a consumer follows.
 * Arguments: the brokers, then each partition as topic/index. Standard input takes `write` and `settle`.
 *
 * <pre>
 * ack PARTITION OFFSET NUMBER    read PARTITION OFFSET NUMBER    writing NEXT_NUMBER
 * failed PARTITION ERROR         reset PARTITION ERROR           settled
 * </pre>
 */
public class Load {
  static final String PADDING = " " + "-".repeat(200);
  static final int ROUND_MS = 20;

  public static void main(String[] args) throws Exception {
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
      error.printStackTrace();
      System.exit(1);
    });
    var partitions = Arrays.stream(args).skip(1).map(name -> name.split("/"))
        .map(parts -> new TopicPartition(parts[0], Integer.parseInt(parts[1]))).toList();
    // Short waits, so that the clients soon give up on a paused node.
    Map<String, Object> shared = Map.of(
        "bootstrap.servers", args[0], "request.timeout.ms", 2000, "metadata.max.age.ms", 1000,
        "socket.connection.setup.timeout.ms", 2000, "socket.connection.setup.timeout.max.ms", 2000,
        "reconnect.backoff.max.ms", 200, "retry.backoff.max.ms", 200,
        // With such waits all connections can time out at once, and the only bootstrap node may be the dead one.
        "metadata.recovery.strategy", "none");
    var commands = new LinkedBlockingQueue<String>();
    new Thread(() -> consume(new HashMap<>(shared), partitions)).start();
    new Thread(() -> {
      new BufferedReader(new InputStreamReader(System.in)).lines().forEach(commands::add);
      System.exit(0);
    }).start();
    produce(new HashMap<>(shared), partitions, commands);
  }

  static void produce(Map<String, Object> config, List<TopicPartition> partitions, BlockingQueue<String> commands)
      throws InterruptedException {
    config.putAll(Map.of("acks", "all", "enable.idempotence", true, "delivery.timeout.ms", 600_000));
    var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer());
    boolean writing = false;
    for (int next = 0; ; ) {
      String command = commands.poll(ROUND_MS, TimeUnit.MILLISECONDS);
      if (command != null) writing = command.equals("write");
      if ("write".equals(command)) System.out.println("writing " + next);
      if ("settle".equals(command)) {
        producer.flush();
        System.out.println("settled");
      }
      if (!writing) continue;
      int number = next++;
      for (var partition : partitions) {
        var record = new ProducerRecord<String, String>(partition.topic(), partition.partition(), null, number + PADDING);
        producer.send(record, (stored, error) -> {
          if (error == null) print("ack", partition, stored.offset() + " " + number);
          else print("failed", partition, error);
        });
      }
    }
  }

  static void consume(Map<String, Object> config, List<TopicPartition> partitions) {
    config.putAll(Map.of("auto.offset.reset", "none", "fetch.max.wait.ms", 200));
    var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer());
    consumer.assign(partitions);
    consumer.seekToBeginning(partitions);
    for (;;) {
      try {
        for (var record : consumer.poll(Duration.ofSeconds(1))) {
          var partition = new TopicPartition(record.topic(), record.partition());
          print("read", partition, record.offset() + " " + record.value().split(" ")[0]);
        }
      } catch (OffsetOutOfRangeException error) {
        for (var partition : error.partitions()) print("reset", partition, error);
        consumer.seekToBeginning(error.partitions());
      }
    }
  }

  static void print(String kind, TopicPartition partition, Object rest) {
    System.out.println(kind + " " + partition.topic() + "/" + partition.partition() + " " + rest);
  }
}
