/**
 * A channel as a script sees it. Every step goes into the transcript with its outcome. An error is an outcome like
 * any other: the next step opens the channel, or the connection, again.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { showArguments, showBody, showMethod } from "./show";
import { BODY, frame, headerFrame, methodFrame } from "./wire";

const PUSHED = new Set(["BasicDeliver", "BasicReturn", "BasicCancel", "BasicAck", "BasicNack"]);
const POLL_LIMIT_MS = 30_000;
const BODY_FRAME_BYTES = 4000;

export class Channel {
  #wire;
  #published = 0;
  #confirmedUpTo = 0;

  constructor(
    readonly connection,
    readonly id,
    private readonly confirms,
  ) {}

  /** Another channel of the same connection. */
  sibling(options) {
    return this.connection.channel(options);
  }

  async open() {
    const wire = await this.connection.open();
    if (this.#wire === wire) return wire;
    this.#wire = wire;
    this.#published = 0;
    this.#confirmedUpTo = 0;
    await this.ask("ChannelOpen");
    if (this.confirms) await this.ask("ConfirmSelect");
    return wire;
  }

  /** The next method of this channel that matches, or whatever ends the channel first. */
  async #next(matches) {
    const wire = this.#wire;
    const method = await wire.next(
      (method) =>
        method.name === "ConnectionClose" ||
        (method.channel === this.id && (method.name === "ChannelClose" || matches(method))),
    );
    if (method.name.endsWith("Close")) wire.send(method.channel, `${method.name}Ok`);
    if (/^(ConnectionClose|SocketClosed)/.test(method.name)) this.connection.drop();
    if (/Close/.test(method.name)) this.#wire = undefined;
    return method;
  }

  #note(step, methods) {
    this.connection.note(step, methods.map(showMethod).join("; "));
    return methods.at(-1);
  }

  /** Leaves no line in the transcript. */
  async ask(name, args) {
    (await this.open()).send(this.id, name, this.connection.adapt(name, args));
    return this.#next((method) => !PUSHED.has(method.name));
  }

  async call(name, args = {}) {
    return this.#note(`${name} ${showArguments(args)}`, [await this.ask(name, args)]);
  }

  /** Sends what has no answer, and then a question, to learn whether the broker took it. */
  async write(step, ...frames) {
    (await this.open()).write(...frames);
    const answer = await this.ask("ExchangeDeclare", { exchange: "amq.direct", passive: true });
    this.connection.note(step, answer.name === "ExchangeDeclareOk" ? "taken" : showMethod(answer));
  }

  /** Sends what must end the channel or the connection. */
  async provoke(step, ...frames) {
    (await this.open()).write(...frames);
    this.#note(step, [await this.#next(() => false)]);
  }

  cast(name, args = {}) {
    const bytes = methodFrame(this.id, name, this.connection.adapt(name, args));
    return this.write(`${name} ${showArguments(args)}`, bytes);
  }

  framesOf(route, body, properties) {
    const bytes = Buffer.from(body);
    const frames = [
      methodFrame(this.id, "BasicPublish", route),
      headerFrame(this.id, bytes.length, properties),
    ];
    for (let at = 0; at < bytes.length; at += BODY_FRAME_BYTES) {
      frames.push(frame(BODY, this.id, bytes.subarray(at, at + BODY_FRAME_BYTES)));
    }
    return frames;
  }

  /** The outcome is all that the broker says up to the confirm. */
  async publish(exchange, routingKey, body, { mandatory, immediate, ...properties } = {}) {
    const route = { exchange, routingKey, mandatory, immediate };
    const step = `publish ${showBody(Buffer.from(body))} ${showArguments({ ...route, ...properties })}`;
    const frames = this.framesOf(route, body, properties);
    if (!this.confirms) return this.write(step, ...frames);
    this.#note(step, await this.publishFrames(frames));
  }

  /** Leaves no line in the transcript. Returns what came until `count` more messages were confirmed. */
  async publishFrames(frames, count = 1) {
    (await this.open()).write(...frames);
    this.#published += count;
    const answers = [];
    while (this.#wire && this.#confirmedUpTo < this.#published) {
      const answer = await this.#next(({ name }) => /Return|Ack|Nack/.test(name));
      const { deliveryTag, multiple } = answer.args;
      if (deliveryTag) this.#confirmedUpTo = multiple ? deliveryTag : this.#confirmedUpTo + 1;
      answers.push(deliveryTag ? { name: answer.name, args: { deliveryTag } } : answer);
    }
    return answers;
  }

  /** Publishes in one write, and notes which were refused. No message may be confirmed twice. */
  async burst(routingKeys, bodies) {
    const wire = await this.open();
    wire.write(...bodies.flatMap((body, index) => this.framesOf({ routingKey: routingKeys[index] }, body)));
    const pending = new Set(bodies.map(() => ++this.#published));
    const refused = [];
    while (pending.size > 0) {
      const answer = await this.#next(({ name }) => /Ack|Nack/.test(name));
      const { deliveryTag, multiple } = answer.args;
      if (!pending.has(deliveryTag)) throw new Error(`${showMethod(answer)} came in a burst`);
      for (const tag of [...pending].filter((tag) => (multiple ? tag <= deliveryTag : tag === deliveryTag))) {
        pending.delete(tag);
        if (answer.name === "BasicNack") refused.push(tag);
      }
    }
    this.#confirmedUpTo = this.#published;
    this.connection.note(`refused of a burst of ${bodies.length}`, refused.sort());
  }

  /** The next `count` messages or cancellations that the broker pushes. */
  async take(count = 1) {
    for (let taken = 0; taken < count; taken++) {
      this.#note("pushed", [await this.#next(({ name }) => /Deliver|Cancel$|Return/.test(name))]);
    }
  }

  /** Waits for what follows a step that has no answer. */
  async until(step, isDone) {
    for (const deadline = Date.now() + POLL_LIMIT_MS; !(await isDone()); await sleep(20)) {
      if (Date.now() > deadline) throw new Error(`It never came true that ${step}`);
    }
  }

  async holds(queue, count) {
    const status = () => this.ask("QueueDeclare", { queue, passive: true });
    await this.until(`${queue} holds ${count}`, async () => (await status()).args.messageCount === count);
    await this.inspect(queue);
  }

  /** Asks in a way that does not count as a use of the queue. */
  untilGone(queue) {
    const probe = this.sibling();
    const frames = probe.framesOf({ routingKey: queue, mandatory: true }, "probe");
    return this.until(`${queue} is gone`, async () => (await probe.publishFrames(frames)).length === 2);
  }

  async put(queue, ...bodies) {
    for (const body of bodies) await this.publish("", queue, body, { deliveryMode: 2 });
  }

  async drain(...queues) {
    for (const queue of queues) {
      while ((await this.call("BasicGet", { queue, noAck: true })).name === "BasicGetOk");
    }
  }

  declare = (queue, args, flags) =>
    this.call("QueueDeclare", { queue, durable: true, arguments: args, ...flags });
  inspect = (queue) => this.call("QueueDeclare", { queue, passive: true });
  exchange = (exchange, type, flags) => this.call("ExchangeDeclare", { exchange, type, ...flags });
  inspectExchange = (exchange) => this.call("ExchangeDeclare", { exchange, passive: true });
  bind = (queue, exchange, routingKey, args) =>
    this.call("QueueBind", { queue, exchange, routingKey, arguments: args });
  get = (queue) => this.call("BasicGet", { queue });
  consume = (queue, consumerTag, flags) => this.call("BasicConsume", { queue, consumerTag, ...flags });
  cancel = (consumerTag) => this.call("BasicCancel", { consumerTag });
  prefetch = (prefetchCount, global) => this.call("BasicQos", { prefetchCount, global });
  ack = (deliveryTag, multiple) => this.cast("BasicAck", { deliveryTag, multiple });
  reject = (deliveryTag) => this.cast("BasicReject", { deliveryTag, requeue: false });
  requeue = (deliveryTag) => this.cast("BasicReject", { deliveryTag, requeue: true });
  close = () => this.call("ChannelClose", { replyCode: 200, classId: 0, methodId: 0 });
}
