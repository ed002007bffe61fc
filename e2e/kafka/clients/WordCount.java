import java.util.*;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.Stores;

/** Counts the words of the topic "lines" into "counts", through a repartition topic and a changelog. */
public class WordCount {
  public static void main(String[] args) {
    var builder = new StreamsBuilder();
    builder.<String, String>stream("lines")
        .flatMapValues(line -> List.of(line.split(" ")))
        .groupBy((key, word) -> word)
        // Without a cache every step of a count is written, so none can be lost or repeated unseen.
        .count(Materialized.<String, Long>as(Stores.inMemoryKeyValueStore("words")).withCachingDisabled())
        .toStream()
        .mapValues(count -> count.toString())
        .to("counts");
    var config = new Properties();
    config.putAll(Map.of(
        "bootstrap.servers", args[0],
        "application.id", "word-count",
        "state.dir", args[1],
        "processing.guarantee", "exactly_once_v2",
        "default.key.serde", Serdes.StringSerde.class,
        "default.value.serde", Serdes.StringSerde.class));
    var streams = new KafkaStreams(builder.build(), config);
    streams.setUncaughtExceptionHandler(error -> {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
      return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
    });
    streams.start();
  }
}
