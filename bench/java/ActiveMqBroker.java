import java.io.File;
import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.store.kahadb.KahaDBPersistenceAdapter;

/** ActiveMQ on KahaDB, which by default syncs its journal before it acknowledges. Arguments: folder, URL. */
public class ActiveMqBroker {
  public static void main(String[] args) throws Exception {
    KahaDBPersistenceAdapter store = new KahaDBPersistenceAdapter();
    store.setDirectory(new File(args[0], "kahadb"));
    // With no consumer there is nothing to dispatch to, and this lets the senders share a sync.
    store.setConcurrentStoreAndDispatchQueues(false);

    BrokerService broker = new BrokerService();
    broker.setDataDirectory(args[0]);
    broker.setPersistenceAdapter(store);
    broker.setUseJmx(false);
    broker.setAdvisorySupport(false);
    broker.addConnector(args[1]);
    broker.start();
    broker.waitUntilStopped();
  }
}
