import { decimalAt, isExactly } from "../../../../common/byte-ranges";
import type { Targets } from "../../../../queues/types";
import { HeaderBlock } from "../../records/header-block";
import { ByteReader, ByteWriter, malformed } from "../../wire/bytes";
import { AmqpError } from "../../wire/errors";
import { type FieldTable, readEntries } from "../../wire/field-table";
import { PROPERTY, PropertyRanges } from "../../wire/properties";
import type { Link } from "../context";
import { isReplyAddress, REPLY_QUEUE } from "../direct-replies";
import type { Incoming } from "./incoming";

/** Queues, or the address of a direct reply. */
export type Destination = Targets | string;

/** The method's id and a reserved short. */
const ROUTE_AT = 6;
const MANDATORY_BIT = 1;
const IMMEDIATE_BIT = 2;
const MAX_EXPIRATION_MS = 315_360_000_000;
const REPLY_QUEUE_BYTES = Buffer.from(REPLY_QUEUE);
const NO_VERSION = -1;

const ranges = new PropertyRanges();

/** All of a publish but its body: checked, routed and encoded, each only when it differs from the last one's. */
export class Envelope {
  exchange = "";
  routingKey = "";
  isMandatory = false;
  destination: Destination = "";
  readonly headers = new HeaderBlock();

  private readonly exchangeBytes = new ByteWriter();
  private routedVersion = NO_VERSION;
  private exchangeReadsHeaders = false;
  private routedByHeaders = false;
  private wantsDirectReply = false;

  constructor(
    private readonly link: Link,
    private readonly replyAddress: () => string | undefined,
  ) {}

  update({ method, methodIsNew, properties, propertiesAreNew }: Incoming): void {
    if (methodIsNew) this.readMethod(method);
    const readsProperties = propertiesAreNew || this.wantsDirectReply;
    if (readsProperties) this.readProperties(properties);
    const headersMatter = propertiesAreNew && (this.routedByHeaders || this.headers.namesRecipients);
    if (methodIsNew || headersMatter || this.routedVersion !== this.link.node.hosts.version)
      this.route(properties);
  }

  private readMethod({ bytes, length }: ByteWriter): void {
    const reader = new ByteReader(bytes, ROUTE_AT, length);
    const exchangeStart = reader.skip(reader.uint8());
    if (!this.exchangeBytes.holds(bytes, exchangeStart, reader.at)) {
      this.exchangeBytes.replace(bytes, exchangeStart, reader.at);
      this.exchange = bytes.toString("utf8", exchangeStart, reader.at);
      this.routedVersion = NO_VERSION;
    }
    this.routingKey = reader.shortString();
    const bits = reader.uint8();
    if (reader.at !== length) throw malformed("bytes follow the fields of 'basic.publish'");
    if (bits & IMMEDIATE_BIT) throw new AmqpError("NOT_IMPLEMENTED", "immediate=true");
    this.isMandatory = (bits & MANDATORY_BIT) !== 0;
    reader.at = ROUTE_AT;
    this.headers.setRoute(reader);
  }

  private readProperties({ bytes, length }: ByteWriter): void {
    const replyTo = PROPERTY["reply-to"];
    ranges.parse(bytes, 0, length);
    this.wantsDirectReply =
      ranges.has(replyTo) &&
      isExactly(bytes, ranges.startOf(replyTo), ranges.endOf(replyTo), REPLY_QUEUE_BYTES);
    const address = this.wantsDirectReply ? this.replyAddress() : undefined;
    if (this.wantsDirectReply && !address) throw refused("fast reply consumer does not exist");
    if (ranges.has(PROPERTY.expiration)) checkExpiration();
    const { user } = this.link.login;
    const claimed = ranges.textOf(PROPERTY["user-id"]) ?? user;
    if (claimed !== user)
      throw refused(`user_id property set to '${claimed}' but authenticated user was '${user}'`);
    this.headers.setProperties(ranges, address === undefined ? undefined : Buffer.from(address));
  }

  private route(properties: ByteWriter): void {
    const { host, node } = this.link;
    const { exchange, routingKey } = this;
    if (this.routedVersion !== node.hosts.version) this.exchangeReadsHeaders = host.readsHeaders(exchange);
    this.routedVersion = node.hosts.version;
    this.routedByHeaders = this.exchangeReadsHeaders || this.headers.namesRecipients;
    this.destination =
      exchange === "" && isReplyAddress(routingKey)
        ? routingKey
        : host.route(exchange, routingKey, this.routedByHeaders ? headersIn(properties) : undefined);
  }
}

const refused = (text: string): AmqpError => new AmqpError("PRECONDITION_FAILED", text);

function headersIn({ bytes, length }: ByteWriter): FieldTable | undefined {
  ranges.parse(bytes, 0, length);
  return ranges.has(PROPERTY.headers) ? readEntries(ranges.readerOf(PROPERTY.headers)) : undefined;
}

function checkExpiration(): void {
  const { expiration } = PROPERTY;
  if (decimalAt(ranges.bytes, ranges.startOf(expiration), ranges.endOf(expiration)) <= MAX_EXPIRATION_MS)
    return;
  const text = ranges.textOf(expiration) as string;
  const problem = expirationProblem(text);
  if (problem) throw refused(`invalid expiration '${text}': ${problem}`);
}

function expirationProblem(text: string): string | undefined {
  const [digits] = /^[+-]?\d+/.exec(text) ?? [];
  if (digits === undefined) return "no_integer";
  if (digits !== text) return `{leftover_string,"${text.slice(digits.length)}"}`;
  const ms = BigInt(digits);
  if (ms < 0) return `{value_negative,${ms}}`;
  return ms > MAX_EXPIRATION_MS ? `{value_too_large,${ms}}` : undefined;
}
