import { fields, int32, sized } from "../../../../bench/load/wire";
import { showMethod } from "../show";
import { BODY, frame, HEADER, HEARTBEAT, handshake, headerFrame, METHOD, methodFrame } from "../wire";

const ADVERTISED = [
  "publisher_confirms",
  "basic.nack",
  "exchange_exchange_bindings",
  "consumer_cancel_notify",
  "connection.blocked",
  "authentication_failure_close",
  "per_consumer_qos",
  "consumer_priorities",
  "direct_reply_to",
];

const longString = (name, text) =>
  fields(Buffer.of(name.length), Buffer.from(`${name}S`), sized(Buffer.from(text)));

export const connections = {
  async "the greeting"(_, __, { connect, note }) {
    const [start, tune, opened] = await handshake(connect());
    const { serverProperties, mechanisms, locales, ...version } = start.args;
    note("version", version);
    note("locales", `${locales}`);
    for (const name of ["PLAIN", "AMQPLAIN"]) note(name, `${mechanisms}`.split(" ").includes(name));
    for (const name of ADVERTISED) note(name, serverProperties.capabilities[name] ?? false);
    note("tune", showMethod(tune));
    note("open", showMethod(opened));
  },

  async "logins and virtual hosts"(_, __, { connect, note }) {
    const wrong = { response: Buffer.from("\0guest\0wrong") };
    const table = fields(longString("LOGIN", "guest"), longString("PASSWORD", "guest"));
    const attempts = {
      "a wrong password": { login: wrong },
      "a wrong password, from a client that expects no close": { login: wrong, capabilities: {} },
      AMQPLAIN: { login: { mechanism: "AMQPLAIN", response: table } },
      "an unknown mechanism": { login: { mechanism: "NONE" } },
      "an unknown virtual host": { virtualHost: "nowhere" },
      "a frame size below the least": { tune: { frameMax: 100 } },
      "a frame size above the offer": { tune: { frameMax: 1 << 24 } },
      "no limit on the frame size": { tune: { frameMax: 0 } },
      "more channels than offered": { tune: { channelMax: 60_000 } },
    };
    const trying = Object.values(attempts).map((options) => handshake(connect(), options));
    const outcomes = await Promise.all(trying);
    for (const [index, step] of Object.keys(attempts).entries())
      note(step, showMethod(outcomes[index].at(-1)));
  },

  async "another protocol"(_, __, { connect, note }) {
    for (const header of ["GET / HT", "AMQP\0\0\x09\x02"]) {
      const wire = connect();
      wire.write(Buffer.from(header));
      await wire.until(() => wire.isClosed);
      note(JSON.stringify(header), wire.rest.toString("hex"));
    }
  },

  async "heartbeats come, and a silent client is dropped"(_, __, { connect, note }) {
    const wire = connect();
    await handshake(wire, { tune: { heartbeat: 2 } });
    await wire.until(() => wire.isClosed);
    note("heartbeats came", wire.heartbeats > 0);
  },

  async "opening and closing channels"(ch, _, { channel }) {
    await ch.call("ChannelOpen");
    await ch.provoke("a method on a channel that is not open", methodFrame(9, "BasicQos"));
    await ch.provoke("a channel's method on channel 0", methodFrame(0, "BasicQos"));
    await ch.provoke("a connection's method on a channel", methodFrame(ch.id, "ConnectionOpen"));
    await ch.write("a heartbeat", frame(HEARTBEAT, 0));
    await ch.call("ChannelFlow", { active: true });
    await ch.call("ChannelFlow", { active: false });
    await ch.call("AccessRequest");
    await ch.close();
    await ch.connection.close();
    await channel({ tune: { channelMax: 1 } }).provoke(
      "a channel above the limit",
      methodFrame(2, "ChannelOpen"),
    );
  },

  async "a channel's error spares the others, and what follows it is discarded"(ch, { q, missing, late }) {
    const other = ch.sibling();
    await other.declare(q);
    await ch.write(
      "an error, a publish and a declare",
      methodFrame(ch.id, "BasicGet", { queue: missing }),
      ...ch.framesOf({ routingKey: q }, "discarded"),
      methodFrame(ch.id, "QueueDeclare", { queue: late }),
    );
    await other.put(q, "kept");
    await other.drain(q);
    await other.inspect(late);
  },

  async "frames out of place"(ch, { q }) {
    const [publish, header, body] = ch.framesOf({ routingKey: q }, "four");
    await ch.provoke("a header with no method", header);
    await ch.provoke("a body with no method", body);
    await ch.write("a method in place of the header", publish);
    await ch.write("a method in place of the body", publish, header);
    await ch.provoke(
      "a header of another class",
      publish,
      frame(HEADER, ch.id, Buffer.alloc(14, 0).fill(50, 1, 2)),
    );
    await ch.provoke("a frame of an unknown type", frame(9, ch.id));
    await ch.provoke("a heartbeat on a channel", frame(HEARTBEAT, ch.id));
    await ch.provoke("a wrong end byte", methodFrame(ch.id, "BasicQos").fill(0, 18));
    await ch.provoke("an unknown method", frame(METHOD, ch.id, int32((60 << 16) | 999)));
    await ch.provoke("a method cut short", frame(METHOD, ch.id, int32((60 << 16) | 10)));
    await ch.provoke(
      "a frame above the limit",
      publish,
      headerFrame(ch.id, 200_000),
      frame(BODY, ch.id, Buffer.alloc(200_000)),
    );
  },

  async "bodies are cut to the frame size, and channels interleave"(ch, { q }, { channel, note }) {
    await ch.declare(q);
    await ch.put(q, "", "x".repeat(8184), "y".repeat(8185), "z".repeat(300_000));
    const narrow = channel({ tune: { frameMax: 8192 } });
    for (let taken = 0; taken < 4; taken++) {
      const { bodies } = await narrow.call("BasicGet", { queue: q, noAck: true });
      note("frames", [bodies.length, Math.max(0, ...bodies.map(({ length }) => length))]);
    }
    const [first, second] = [ch.sibling({ confirms: false }), ch.sibling({ confirms: false })];
    await second.open();
    const [a, b] = [first, second].map((each) => each.framesOf({ routingKey: q }, "w".repeat(9000)));
    await first.write("two messages frame by frame", ...a.flatMap((part, index) => [part, b[index]]));
    await ch.holds(q, 2);
    await ch.drain(q);
  },
};
