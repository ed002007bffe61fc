import type { Identity } from "../../../access/types";
import type { Connection } from "../../socket/connection";
import { credentialsIn, logIn, mechanismsFor, withoutLogin } from "../access/login";
import { AmqpError } from "../wire/errors";
import { textOf } from "../wire/field-table";
import { PROTOCOL_HEADER } from "../wire/frames";
import type { Fields, Method } from "../wire/methods";
import type { AmqpNode, Login } from "./context";
import { capabilitiesIn, checkTuning, greetingOf, TUNING } from "./handshake";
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
  login: Login | undefined;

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
      this.sender.method(0, "connection.start", greetingOf(this.node, mechanismsFor(this.connection)));
    } else this.sender.raw(PROTOCOL_HEADER);
    return isOurs;
  }

  /** Returns the agreement once the client has named its virtual host, or a login that further frames must wait for. */
  take(method: Method): Agreement | Promise<void> | undefined {
    const { phase, login, tuning } = this;
    if (phase === "starting" && method.name === "connection.start-ok") return this.start(method);
    if (phase === "tuning" && method.name === "connection.tune-ok") {
      checkTuning(method);
      this.tuning = method;
      this.sender.frameMaxBytes = method.frameMax;
      this.phase = "opening";
    } else if (login && tuning && method.name === "connection.open") {
      return { login, tuning, vhost: method.virtualHost };
    } else throw new AmqpError("CHANNEL_ERROR", `unexpected method in connection state ${phase}`);
    return undefined;
  }

  private start(method: Fields<"connection.start-ok">): Promise<void> | undefined {
    const { node, connection } = this;
    const { client } = connection;
    const { clientProperties, mechanism, response } = method;
    client.id = textOf(clientProperties.get("connection_name")) ?? "";
    client.softwareName = textOf(clientProperties.get("product")) ?? "";
    client.softwareVersion =
      textOf(clientProperties.get("version") ?? clientProperties.get("product_version")) ?? "";
    const capabilities = capabilitiesIn(clientProperties);
    this.takesRefusals = capabilities.has("authentication_failure_close");
    const credentials = credentialsIn(mechanism, response, connection);
    const admit = (identity: Identity): undefined =>
      void this.admit({ identity, user: credentials.user, capabilities });
    const anonymous = withoutLogin(node, credentials);
    return anonymous
      ? admit(anonymous)
      : logIn(node, client.address.host, mechanism, credentials).then(admit);
  }

  private admit(login: Login): void {
    this.takesRefusals = true;
    if (this.connection.isEnding || this.sender.isMuted) return;
    if (!this.connection.signIn(login.identity))
      throw new AmqpError("NOT_ALLOWED", `connection refused: ${this.connection.refusal}`);
    this.login = login;
    this.phase = "tuning";
    this.sender.method(0, "connection.tune", TUNING);
  }
}
