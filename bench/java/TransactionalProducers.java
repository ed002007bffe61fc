import java.util.ArrayList;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Stock producers with their default settings, each committing transactions of one record to a partition of its
 * own. It prints their total every 10 ms. On SIGTERM it finishes the open ones and prints the total once more.
 * Arguments: address, topic, producers, bytes of a value.
 */
public class TransactionalProducers {
  static final AtomicLong committed = new AtomicLong();
  static volatile boolean stopping;

  public static void main(String[] args) throws InterruptedException {
    Thread.setDefaultUncaughtExceptionHandler(
        (thread, error) -> {
          error.printStackTrace();
          Runtime.getRuntime().halt(1);
        });
    var value = new byte[Integer.parseInt(args[3])];
    var threads = new ArrayList<Thread>();
    for (int partition = 0; partition < Integer.parseInt(args[2]); partition++) {
      var record = new ProducerRecord<byte[], byte[]>(args[1], partition, null, value);
      threads.add(new Thread(() -> commitUntilStopped(args[0], record)));
    }
    threads.forEach(Thread::start);

    var main = Thread.currentThread();
    Runtime.getRuntime().addShutdownHook(new Thread(() -> stopAndWaitFor(main)));
    boolean isRunning;
    do {
      Thread.sleep(10);
      isRunning = threads.stream().anyMatch(Thread::isAlive);
      System.out.println("committed " + committed.get());
    } while (isRunning);
  }

  static void commitUntilStopped(String address, ProducerRecord<byte[], byte[]> record) {
    var bytes = new ByteArraySerializer();
    Map<String, Object> settings =
        Map.of("bootstrap.servers", address, "transactional.id", record.topic() + "-" + record.partition());
    var producer = new KafkaProducer<>(settings, bytes, bytes);
    producer.initTransactions();
    while (!stopping) {
      producer.beginTransaction();
      producer.send(record);
      producer.commitTransaction();
      committed.incrementAndGet();
    }
  }

  static void stopAndWaitFor(Thread main) {
    stopping = true;
    try {
      main.join();
    } catch (InterruptedException error) {
      throw new IllegalStateException(error);
    }
  }
}
