import java.io.IOException;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.apache.rocketmq.broker.BrokerController;
import org.apache.rocketmq.broker.BrokerStartup;
import org.apache.rocketmq.store.DefaultMessageStore;
import org.apache.rocketmq.store.ha.DefaultHAService;

/** The stock broker, but with its replication port on loopback, for which it has no setting. */
public class RocketMqBroker {
  public static void main(String[] args) {
    try {
      BrokerController broker = BrokerStartup.createBrokerController(args);
      set(DefaultMessageStore.class, broker.getMessageStore(), "haService", new LoopbackReplication());
      BrokerStartup.start(broker);
    } catch (RuntimeException error) {
      // The broker's threads would keep the process alive.
      error.printStackTrace();
      System.exit(1);
    }
  }

  static class LoopbackReplication extends DefaultHAService {
    @Override
    public void init(DefaultMessageStore store) throws IOException {
      super.init(store);
      var anyFreePort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
      set(acceptSocketService.getClass().getSuperclass(), acceptSocketService, "socketAddressListen", anyFreePort);
    }
  }

  static void set(Class<?> owner, Object target, String name, Object value) {
    try {
      Field field = owner.getDeclaredField(name);
      field.setAccessible(true);
      field.set(target, value);
    } catch (ReflectiveOperationException error) {
      throw new IllegalStateException(error);
    }
  }
}
