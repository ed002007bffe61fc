/** Runs a script against one broker, and keeps its outcomes in a form that can be held against another's. */
import { Channel } from "./channel";
import { showMethod, withoutGeneratedNames } from "./show";
import { handshake, Wire } from "./wire";

class Connection {
  #wire;
  #channels = 0;

  constructor(
    private readonly connect,
    private readonly options,
    readonly note,
    readonly adapt,
  ) {}

  channel({ confirms = true } = {}) {
    return new Channel(this, ++this.#channels, confirms);
  }

  async open() {
    if (this.#wire) return this.#wire;
    this.#wire = this.connect();
    await handshake(this.#wire, this.options);
    return this.#wire;
  }

  /** Ends the socket with no word to the broker. */
  drop() {
    this.#wire?.destroy();
    this.#wire = undefined;
  }

  async close() {
    const wire = await this.open();
    wire.send(0, "ConnectionClose", { replyCode: 200, classId: 0, methodId: 0 });
    this.note("ConnectionClose", showMethod(await wire.next(({ channel }) => channel === 0)));
    this.drop();
  }
}

let runs = 0;

/**
 * A script gets a channel, an object whose every property is a name of this run's own, and the broker. Its
 * connections go round `ports`. `storage` is added to the queues that it declares.
 */
export async function transcriptOf(script, { ports, storage }) {
  const run = ++runs;
  const prefix = `run${`${run}`.padStart(4, "0")}-`;
  const transcript = new Map();
  const wires = [];
  const plain = (line) => withoutGeneratedNames(line).replaceAll(prefix, "").trim();

  function note(step, outcome) {
    let label = plain(step);
    for (let repeat = 2; transcript.has(label); repeat++) label = `${plain(step)} #${repeat}`;
    transcript.set(label, plain(typeof outcome === "string" ? outcome : JSON.stringify(outcome)));
  }
  function connect() {
    wires.push(new Wire(ports[(run + wires.length) % ports.length]));
    return wires.at(-1);
  }
  const adapt = (name, args) =>
    storage && name === "QueueDeclare"
      ? { ...args, arguments: { ...args.arguments, "x-storage": storage } }
      : args;
  const channel = (options) => new Connection(connect, options, note, adapt).channel(options);

  try {
    await script(channel(), new Proxy({}, { get: (_, name) => prefix + name }), { channel, connect, note });
    for (const method of wires.flatMap(({ inbox }) => inbox)) note("left over", showMethod(method));
    return transcript;
  } catch (error) {
    const lines = [...transcript].slice(-8).map(([step, outcome]) => `${step} -> ${outcome}`);
    throw new Error(`${plain(error.message)}, after:\n${lines.join("\n")}`, { cause: error });
  } finally {
    for (const wire of wires) wire.destroy();
  }
}

export const differencesBetween = (rabbitmq, braidmq) =>
  [...new Set([...rabbitmq.keys(), ...braidmq.keys()])]
    .filter((step) => rabbitmq.get(step) !== braidmq.get(step))
    .map((step) => ({ step, braidmq: braidmq.get(step), rabbitmq: rabbitmq.get(step) }));
