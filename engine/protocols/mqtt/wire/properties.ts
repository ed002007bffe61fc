/** The properties that an MQTT 5 client may send. */
import { isTopicName } from "./bytes";
import { PROPERTY } from "./constants";
import { malformed, violation } from "./errors";
import type { PacketReader } from "./packet-reader";

type Name = keyof typeof PROPERTY;
type Type = "flag" | "uint16" | "uint32" | "variableInt" | "text" | "topic" | "binary" | "pair";

const TYPES: Record<Name, Type> = {
  payloadFormat: "flag",
  messageExpiry: "uint32",
  contentType: "text",
  responseTopic: "topic",
  correlationData: "binary",
  subscriptionIdentifier: "variableInt",
  sessionExpiry: "uint32",
  authenticationMethod: "text",
  authenticationData: "binary",
  requestProblemInformation: "flag",
  willDelay: "uint32",
  requestResponseInformation: "flag",
  serverReference: "text",
  reasonString: "text",
  receiveMaximum: "uint16",
  topicAliasMaximum: "uint16",
  topicAlias: "uint16",
  user: "pair",
  maximumPacketSize: "uint32",
};
const NEVER_ZERO: readonly Name[] = ["subscriptionIdentifier", "receiveMaximum", "maximumPacketSize"];

interface Rule {
  readonly name: Name;
  readonly type: Type;
  readonly mayBeZero: boolean;
  /** Its mark among those seen. 0 for the one that may repeat. */
  readonly bit: number;
}

/** By property id. */
export type PropertyRules = readonly (Rule | undefined)[];

function allow(...names: Name[]): PropertyRules {
  const rules: (Rule | undefined)[] = Array.from({ length: 0x100 });
  for (const [index, name] of [...names, "user" as const].entries()) {
    const bit = name === "user" ? 0 : 1 << index;
    rules[PROPERTY[name]] = { name, type: TYPES[name], mayBeZero: !NEVER_ZERO.includes(name), bit };
  }
  return rules;
}

const OF_MESSAGE = [
  "payloadFormat",
  "messageExpiry",
  "contentType",
  "responseTopic",
  "correlationData",
] as const;

export const PROPERTIES_OF = {
  connect: allow(
    "sessionExpiry",
    "receiveMaximum",
    "maximumPacketSize",
    "topicAliasMaximum",
    "requestResponseInformation",
    "requestProblemInformation",
    "authenticationMethod",
    "authenticationData",
  ),
  will: allow(...OF_MESSAGE, "willDelay"),
  publish: allow(...OF_MESSAGE, "topicAlias"),
  ack: allow("reasonString"),
  subscribe: allow("subscriptionIdentifier"),
  unsubscribe: allow(),
  disconnect: allow("sessionExpiry", "reasonString", "serverReference"),
};

/** Checks properties as it walks them, with no allocation: `while (cursor.next())`. */
export class PropertyCursor {
  id = 0;
  name: Name = "user";
  /** Of a numeric property, and else 0. */
  number = 0;
  /** Where the property starts, with its id. It ends at the reader's position, as does its value. */
  start = 0;
  valueStart = 0;
  /** Of a user property's name, which ends two bytes before its value. */
  nameStart = 0;

  private rules: PropertyRules = [];
  private end = 0;
  private seen = 0;

  constructor(readonly reader: PacketReader) {}

  /** The reader stands on the properties' length, unless that is given. */
  open(rules: PropertyRules, length = this.reader.variableInt()): this {
    this.rules = rules;
    this.end = this.reader.at + length;
    this.seen = 0;
    return this;
  }

  next(): boolean {
    const { reader } = this;
    if (reader.at > this.end) throw malformed("A property runs past the end of the properties");
    if (reader.at === this.end) return false;
    this.start = reader.at;
    this.id = reader.byte();
    const rule = this.rules[this.id];
    if (!rule) throw malformed(`Property 0x${this.id.toString(16)} has no place in this packet`);
    if (this.seen & rule.bit) throw violation(`The property ${rule.name} is there twice`);
    this.seen |= rule.bit;
    this.name = rule.name;
    this.number = this.readValue(rule.type);
    if (rule.type === "flag" ? this.number > 1 : this.number === 0 && !rule.mayBeZero)
      throw violation(`The property ${rule.name} cannot be ${this.number}`);
    return true;
  }

  /** Walks the rest. One that is no number has 0. */
  numbers(): Partial<Record<Name, number>> {
    const numbers: Partial<Record<Name, number>> = {};
    while (this.next()) numbers[this.name] = this.number;
    return numbers;
  }

  private readValue(type: Type): number {
    const { reader } = this;
    if (type === "flag") return reader.byte();
    if (type === "uint16" || type === "uint32" || type === "variableInt") return reader[type]();
    if (type === "pair") this.nameStart = reader.skipText();
    this.valueStart = type === "binary" ? reader.skipBinary() : reader.skipText();
    if (type === "topic" && !isTopicName(reader.bytes, this.valueStart, reader.at))
      throw violation("A response topic cannot be empty or hold a wildcard");
    return 0;
  }
}
