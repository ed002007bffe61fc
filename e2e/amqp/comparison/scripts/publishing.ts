import { headerFrame, methodFrame } from "../wire";

const typed = (type, value) => ({ "!": type, value });

const HEADERS = {
  ...Object.fromEntries(["int8", "int16", "int32", "int64"].map((type) => [type, typed(type, -5)])),
  ...Object.fromEntries(["uint8", "uint16", "uint32"].map((type) => [type, typed(type, 200)])),
  float: typed("float", 1.5),
  double: typed("double", -0.1),
  decimal: typed("decimal", { places: 2, digits: 12_345 }),
  timestamp: typed("timestamp", 1_000_000_000),
  text: "naïve",
  empty: "",
  bytes: Buffer.of(0, 255, 128),
  yes: true,
  nothing: null,
  array: [1, "two", [3], { four: 4 }],
  table: { inner: { deeper: [] } },
  "": "no name",
  "x-custom": "kept",
};

const PROPERTIES = {
  contentType: "application/json",
  contentEncoding: "gzip",
  deliveryMode: 2,
  priority: 9,
  correlationId: "request-1",
  replyTo: "answers",
  expiration: "600000",
  messageId: "message-1",
  timestamp: 1_234_567_890,
  type: "order.created",
  userId: "guest",
  appId: "shop",
  clusterId: "old",
};

export const publishing = {
  async "properties and headers keep their values and types"(ch, { q }) {
    await ch.declare(q);
    await ch.publish("", q, "everything", { ...PROPERTIES, headers: HEADERS });
    await ch.publish("", q, "nothing");
    await ch.publish("", q, "empty ones", {
      headers: {},
      contentType: "",
      priority: 0,
      timestamp: 0,
      deliveryMode: 1,
    });
    await ch.publish("", q, "names that look like properties", {
      headers: { id: "a", tag: "b", "content-type": "c" },
    });
    await ch.publish("", q, Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)));
    await ch.drain(q);
  },

  async "messages with the same id are all kept"(ch, { q }) {
    await ch.declare(q);
    for (const body of ["one", "two"]) await ch.publish("", q, body, { messageId: "same" });
    await ch.drain(q);
  },

  async "publishes that are refused"(ch, { q, missing }) {
    await ch.declare(q);
    await ch.publish(missing, q, "no exchange");
    await ch.publish("", q, "forged", { userId: "admin" });
    for (const expiration of ["soon", "-1", "1.5", ""]) await ch.publish("", q, "bad", { expiration });
    await ch.publish("", q, "immediate", { immediate: true });
    await ch.drain(q);
  },

  async "a message above the size limit"(ch, { q }) {
    await ch.declare(q);
    const body = Buffer.alloc(16 * 2 ** 20 + 1);
    await ch.write("16 MiB and a byte", ...ch.framesOf({ routingKey: q }, body));
    await ch.write(
      "a header that announces 1 TB",
      methodFrame(ch.id, "BasicPublish", { routingKey: q }),
      headerFrame(ch.id, 1e12),
    );
    await ch.drain(q);
  },

  async "confirms and returns"(ch, { q, x, missing }) {
    await ch.declare(q);
    await ch.exchange(x, "direct");
    await ch.publish(x, "k", "dropped");
    await ch.publish(x, "k", "returned", { mandatory: true, ...PROPERTIES, headers: { a: 1 } });
    await ch.publish("", missing, "", { mandatory: true });
    await ch.call("ConfirmSelect");
    await ch.publish("", q, "the numbers go on", { mandatory: true });
    await ch.sibling().put(q, "each channel counts for itself");

    const plain = ch.sibling({ confirms: false });
    await plain.publish(x, "k", "returned with no confirm", { mandatory: true });
    await plain.take();
    await plain.cast("ConfirmSelect", { nowait: true });
    await plain.publishFrames(plain.framesOf({ routingKey: q }, "counted from here"));
    await ch.drain(q);
  },

  async "a burst keeps its order, and each message is confirmed"(ch, { q, missing }) {
    await ch.declare(q);
    const keys = Array.from({ length: 40 }, (_, index) => (index % 4 === 3 ? missing : q));
    await ch.burst(keys, Object.keys(keys));
    await ch.consume(q, "c", { noAck: true });
    await ch.take(30);
  },

  async "a get sees what its channel published with no confirm"(_, { q }, { channel }) {
    const ch = channel({ confirms: false });
    await ch.declare(q);
    (await ch.open()).write(...ch.framesOf({ routingKey: q }, "just sent"));
    await ch.drain(q);
  },

  async "what was published before a close is kept"(ch, { q }, { channel }) {
    await ch.declare(q);
    const hasty = channel({ confirms: false });
    (await hasty.open()).write(...hasty.framesOf({ routingKey: q }, "last words"));
    await hasty.connection.close();
    await ch.holds(q, 1);
  },

  async "transactions hold back publishes"(ch, { q, missing }) {
    const tx = ch.sibling({ confirms: false });
    await ch.declare(q);
    await tx.call("TxCommit");
    await tx.call("TxRollback");
    await ch.call("TxSelect");
    await tx.call("TxSelect");
    await tx.call("ConfirmSelect");

    await tx.call("TxSelect");
    await tx.call("TxSelect");
    await tx.call("TxCommit");
    await tx.put(q, "rolled back");
    await tx.call("TxRollback");
    await tx.put(q, "one", "two");
    await tx.publish("", missing, "returned at the commit", { mandatory: true });
    await ch.inspect(q);
    await tx.call("TxCommit");
    await tx.take();
    await tx.put(q, "closed on");
    await tx.close();
    await tx.call("TxSelect");
    await tx.publish(missing, "", "no exchange");
    await ch.drain(q);
  },

  async "transactions hold back acks and rejects"(ch, { q }) {
    const tx = ch.sibling({ confirms: false });
    await ch.declare(q);
    await ch.put(q, "acked", "requeued", "rejected", "not committed");
    await tx.call("TxSelect");
    for (let got = 0; got < 4; got++) await tx.get(q);
    await tx.ack(3, true);
    await tx.call("TxRollback");
    await ch.inspect(q);
    await tx.ack(1);
    await tx.requeue(2);
    await tx.reject(3);
    await ch.inspect(q);
    await tx.call("TxCommit");
    await ch.holds(q, 1);
    await tx.ack(4);
    await tx.ack(4);
    await ch.holds(q, 2);
    await ch.drain(q);
  },

  async "a commit that a full queue refuses"(ch, { q }) {
    const tx = ch.sibling({ confirms: false });
    await ch.declare(q, { "x-max-length": 1, "x-overflow": "reject-publish" });
    await ch.put(q, "fills it");
    await tx.call("TxSelect");
    await tx.put(q, "too many");
    await tx.call("TxCommit");
    await ch.drain(q);
  },
};
