import type { Connection } from "../../socket/connection";
import { AmqpError } from "../wire/errors";
import { textOf } from "../wire/field-table";
import { PROTOCOL_HEADER } from "../wire/frames";
import type { Fields, Method } from "../wire/methods";
import type { AmqpNode, Login } from "./context";
import { capabilitiesIn, checkTuning, greetingOf, logIn, TUNING } from "./handshake";
import type { Sender } from "./sender";

/** What 0-9 clients send. RabbitMQ serves them as 0-9-1 clients. */
const OLDER_PROTOCOL_HEADER = Buffer.from("AMQP\x01\x01\x00\x09", "latin1");

export interface Agreement {
  readonly login: Login;
  readonly tuning: Fields<"connection.tune-ok">;
  readonly vhost: string;
}

/** A connection's steps from its first bytes to `connection.open`. The phases have RabbitMQ's names. */
export class Opening {
  phase: "greeting" | "starting" | "tuning" | "opening" = "greeting";
  /** A client that has not asked to be told why its login failed is only cut off. */
  takesRefusals = true;

  private login: Login | undefined;
  private tuning: Agreement["tuning"] | undefined;

  constructor(
    private readonly node: AmqpNode,
    private readonly connection: Connection,
    private readonly sender: Sender,
  ) {}

  /** Returns false for another protocol, which is told the one that we speak. */
  greet(header: Buffer): boolean {
    const isOurs = header.equals(PROTOCOL_HEADER) || header.equals(OLDER_PROTOCOL_HEADER);
    if (isOurs) {
      this.phase = "starting";
      this.sender.method(0, "connection.start", greetingOf(this.node));
    } else this.sender.raw(PROTOCOL_HEADER);
    return isOurs;
  }

  /** Returns the agreement once the client has named its virtual host. */
  take(method: Method): Agreement | undefined {
    const { phase, login, tuning } = this;
    if (phase === "starting" && method.name === "connection.start-ok") this.start(method);
    else if (phase === "tuning" && method.name === "connection.tune-ok") {
      checkTuning(method);
      this.tuning = method;
      this.sender.frameMaxBytes = method.frameMax;
      this.phase = "opening";
    } else if (login && tuning && method.name === "connection.open") {
      return { login, tuning, vhost: method.virtualHost };
    } else throw new AmqpError("CHANNEL_ERROR", `unexpected method in connection state ${phase}`);
    return undefined;
  }

  private start(method: Fields<"connection.start-ok">): void {
    const { client } = this.connection;
    const { clientProperties } = method;
    client.id = textOf(clientProperties.get("connection_name")) ?? "";
    client.softwareName = textOf(clientProperties.get("product")) ?? "";
    client.softwareVersion =
      textOf(clientProperties.get("version") ?? clientProperties.get("product_version")) ?? "";
    this.takesRefusals = capabilitiesIn(clientProperties).has("authentication_failure_close");
    this.login = logIn(this.node, method);
    this.takesRefusals = true;
    this.phase = "tuning";
    this.sender.method(0, "connection.tune", TUNING);
  }
}
