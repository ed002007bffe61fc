/** How one connection gets its identity: by SASL, by its certificate, or with no login where none is needed. */
import type { Access } from "../../../access";
import { type Door, type Identity, SCRAM_MECHANISMS, type ScramExchange } from "../../../access/types";
import { BrokerError, hasCode, messageOf } from "../../../common/errors";
import type { Connection } from "../../socket/connection";
import { ProtocolError } from "../../socket/types";
import { ERROR, Refusal } from "../errors";
import type { RequestOf, ResponseOf } from "../wire/apis";

const MECHANISMS = ["PLAIN", ...SCRAM_MECHANISMS];
const NO_TOKEN = Buffer.alloc(0);
const NO_HANDSHAKE = new Refusal(ERROR.ILLEGAL_SASL_STATE, "SaslHandshake must come first");

const unauthenticated = (reason: string): BrokerError => new BrokerError("UNAUTHENTICATED", reason);

/** Takes the client's token, and gives the one to answer with. */
type Step = (token: Buffer) => Promise<Buffer>;

export class KafkaLogin {
  /** After version 0 of the handshake, tokens travel as bare frames. */
  hasBareTokens = false;
  /** The connection must close once its answer is out. */
  hasFailed = false;
  /** Present while an exchange is under way. */
  private step: Step | undefined;

  constructor(
    private readonly access: Access,
    private readonly connection: Connection,
  ) {}

  /** Whether requests other than those of a login are served. */
  get isDone(): boolean {
    return this.connection.identity !== undefined && !this.step;
  }

  /** Before the first request. A client that goes on to log in then takes that identity. */
  tryAnonymous(): void {
    const identity = this.connection.certificateName ? undefined : this.access.anonymous("kafka");
    if (identity) this.connection.signIn(identity);
  }

  /** For a client that asks for something before any SASL exchange has ended. */
  async withoutSasl(): Promise<void> {
    const { access, connection } = this;
    try {
      if (this.step) throw unauthenticated("A request came in the middle of a login");
      await access.whenKnown();
      const { certificateName } = connection;
      const identity = certificateName
        ? await access.logins.withCertificate(this.door, certificateName)
        : access.anonymous("kafka");
      if (!identity) throw unauthenticated(`The client must log in with SASL: ${MECHANISMS.join(", ")}`);
      this.signIn(identity);
    } catch (error) {
      throw asProtocolError(error);
    }
  }

  async handshake(
    { mechanism }: RequestOf<"SaslHandshake">,
    version: number,
  ): Promise<ResponseOf<"SaslHandshake">> {
    const scram = SCRAM_MECHANISMS.find((each) => each === mechanism);
    if (scram) this.step = this.scramStep(this.access.logins.scram(this.door, scram));
    else if (mechanism === "PLAIN") this.step = (token) => this.plain(token);
    else this.hasFailed = true;
    this.hasBareTokens = version === 0;
    return {
      errorCode: this.hasFailed ? ERROR.UNSUPPORTED_SASL_MECHANISM : ERROR.NONE,
      mechanisms: MECHANISMS,
    };
  }

  async authenticate({ token }: RequestOf<"SaslAuthenticate">): Promise<ResponseOf<"SaslAuthenticate">> {
    try {
      this.hasFailed = !this.step;
      return this.step ? { token: await this.step(token) } : NO_HANDSHAKE;
    } catch (error) {
      // Clients give up on an error code here, but come back after a lost connection.
      if (!hasCode(error, "UNAUTHENTICATED") && !hasCode(error, "TOO_MANY_ATTEMPTS"))
        throw asProtocolError(error);
      this.hasFailed = true;
      return new Refusal(ERROR.SASL_AUTHENTICATION_FAILED, messageOf(error));
    }
  }

  /** A bare token has no room for an error, so a refusal closes the connection. */
  async answerBare(token: Buffer): Promise<void> {
    const answer = await (this.step as Step)(token).catch((error) => Promise.reject(asProtocolError(error)));
    this.connection.output.int32(answer.length);
    this.connection.output.bytes(answer);
  }

  private get door(): Door {
    return { protocol: "kafka", address: this.connection.client.address.host };
  }

  /** RFC 4616: whom to act as, the user and the password, with a NUL between each two. */
  private async plain(token: Buffer): Promise<Buffer> {
    const { access } = this;
    const [first, last] = [token.indexOf(0), token.lastIndexOf(0)];
    if (first === last) throw unauthenticated("The PLAIN message is malformed");
    const [actsAs, user] = [token.toString("utf8", 0, first), token.toString("utf8", first + 1, last)];
    if (actsAs !== "" && actsAs !== user) throw unauthenticated("A user cannot act as another");
    await access.whenKnown();
    const anonymous = access.store.users.size === 0 ? access.anonymous("kafka") : undefined;
    this.signIn(anonymous ?? (await access.logins.withPassword(this.door, user, token.subarray(last + 1))));
    return NO_TOKEN;
  }

  private scramStep(exchange: ScramExchange): Step {
    const finish: Step = async (token) => {
      const { serverFinal, identity } = await exchange.final(String(token));
      this.signIn(identity);
      return Buffer.from(serverFinal);
    };
    return async (token) => {
      this.step = finish;
      return Buffer.from(await exchange.first(String(token)));
    };
  }

  private signIn(identity: Identity): void {
    if (!this.connection.signIn(identity)) throw new ProtocolError(this.connection.refusal);
    this.step = undefined;
    this.hasBareTokens = false;
  }
}

const asProtocolError = (error: unknown): unknown =>
  error instanceof BrokerError ? new ProtocolError(error.message) : error;
