import com.rabbitmq.client.*;
import java.math.BigDecimal;
import java.util.*;
import java.util.concurrent.*;

/** Takes a broker's URL, and prints what happened. After "waiting" it expects the broker to restart. */
public class Scenarios {
  static final int MESSAGES = 5000;

  public static void main(String[] args) throws Exception {
    ConnectionFactory factory = new ConnectionFactory();
    factory.setUri(args[0]);
    factory.setNetworkRecoveryInterval(200);
    try (Connection connection = factory.newConnection("java-test")) {
      confirmsAndAcks(connection.createChannel());
      transaction(connection.createChannel());
      rpc(connection);
      recovery(connection);
    }
  }

  static void confirmsAndAcks(Channel channel) throws Exception {
    channel.queueDeclare("java", true, false, false, Map.of("x-queue-type", "quorum"));
    channel.confirmSelect();
    for (int n = 0; n < MESSAGES; n++) {
      channel.basicPublish("", "java", MessageProperties.PERSISTENT_BASIC, ("" + n).getBytes());
    }
    channel.waitForConfirmsOrDie();

    BlockingQueue<Delivery> deliveries = new LinkedBlockingQueue<>();
    channel.basicQos(250);
    String tag = channel.basicConsume("java", false, (t, delivery) -> deliveries.add(delivery), t -> {});
    int inOrder = 0;
    for (int n = 0; n < MESSAGES; n++) {
      Delivery delivery = deliveries.take();
      if (new String(delivery.getBody()).equals("" + n)) inOrder++;
      if (n % 100 == 99) channel.basicAck(delivery.getEnvelope().getDeliveryTag(), true);
    }
    channel.basicCancel(tag);
    System.out.println("in order: " + inOrder + ", left: " + channel.messageCount("java"));
    channel.close();
  }

  static void transaction(Channel channel) throws Exception {
    Map<String, Object> headers = Map.of(
        "byte", (byte) -1, "short", (short) -2, "int", -3, "long", -4L, "float", 1.5f,
        "decimal", new BigDecimal("12.34"), "date", new Date(1_000_000_000_000L));
    AMQP.BasicProperties properties = new AMQP.BasicProperties.Builder().headers(headers).build();
    channel.txSelect();
    channel.basicPublish("", "java", null, "rolled back".getBytes());
    channel.txRollback();
    channel.basicPublish("", "java", properties, "committed".getBytes());
    channel.txCommit();
    GetResponse response = channel.basicGet("java", true);
    boolean kept = response.getProps().getHeaders().entrySet().containsAll(headers.entrySet());
    System.out.println(new String(response.getBody()) + ", headers kept: " + kept);
    channel.close();
  }

  static void rpc(Connection connection) throws Exception {
    try (Channel server = connection.createChannel(); Channel caller = connection.createChannel()) {
      String requests = server.queueDeclare().getQueue();
      server.basicConsume(requests, true, (t, request) -> server.basicPublish(
          "", request.getProperties().getReplyTo(), request.getProperties(), "pong".getBytes()), t -> {});
      RpcClient client = new RpcClient(new RpcClientParams().channel(caller).exchange("").routingKey(requests));
      System.out.println("reply: " + client.stringCall("ping"));
    }
  }

  static void recovery(Connection connection) throws Exception {
    Channel channel = connection.createChannel();
    BlockingQueue<String> bodies = new LinkedBlockingQueue<>();
    channel.exchangeDeclare("java-events", "topic", false, true, null);
    String queue = channel.queueDeclare().getQueue();
    channel.queueBind(queue, "java-events", "orders.*");
    channel.basicConsume(queue, true, (t, delivery) -> bodies.add(new String(delivery.getBody())), t -> {});
    CountDownLatch recovered = new CountDownLatch(1);
    ((Recoverable) connection).addRecoveryListener(new RecoveryListener() {
      public void handleRecoveryStarted(Recoverable recoverable) {}

      public void handleRecovery(Recoverable recoverable) {
        recovered.countDown();
      }
    });
    System.out.println("waiting");
    recovered.await();
    channel.basicPublish("java-events", "orders.new", null, "recovered".getBytes());
    System.out.println(bodies.take());
  }
}
