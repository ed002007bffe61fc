/** Methods and messages as single lines, without what each broker makes up for itself. */
import { createHash } from "node:crypto";
import { decodeTable } from "../../../engine/protocols/amqp/wire/field-table";
import { codec } from "./wire";

const RECENT_SECONDS = 3600;
const PROPERTIES_AT = 12;

function showField({ type, value }) {
  if (type === "table") return showTable(value);
  if (type === "array") return `[${value.map(showField).join(", ")}]`;
  if (type === "longstr") return JSON.stringify(value.toString("latin1"));
  if (type === "binary") return `binary:${value.toString("hex")}`;
  if (type === "decimal") return `decimal:${value.digits}e-${value.places}`;
  if (type === "timestamp" && Math.abs(Number(value) - Date.now() / 1000) < RECENT_SECONDS) return "now";
  return `${type}:${value}`;
}

const showTable = (table) =>
  `{${[...table]
    .map(([name, field]) => `${name}=${showField(field)}`)
    .sort()
    .join(" ")}}`;

/** amqplib forgets the width of an integer, so the headers are read again with their types. */
function typedHeaders(header, { contentType, contentEncoding }) {
  let at = PROPERTIES_AT + 2;
  for (const text of [contentType, contentEncoding]) if (text !== undefined) at += 1 + header[at];
  return decodeTable(header.subarray(at + 4, at + 4 + header.readUInt32BE(at)));
}

export const propertiesOf = ({ header }) =>
  codec.decode(codec.BasicProperties, header.subarray(PROPERTIES_AT));

export const showBody = (body) =>
  body.length <= 40
    ? JSON.stringify(`${body}`)
    : `${body.length} bytes ${createHash("sha1").update(body).digest("hex").slice(0, 8)}`;

/** Leaves out what is undefined or false. */
export const showArguments = (args) =>
  Object.entries(args)
    .filter(([, value]) => value !== undefined && value !== false)
    .map(([name, value]) => (value === true ? name : `${name}=${JSON.stringify(value)}`))
    .join(" ");

export function showMethod(method) {
  const { name, args, header, bodies } = method;
  if (name.endsWith("Close")) {
    return `${name} ${args.replyCode} (${args.classId}.${args.methodId}) ${args.replyText}`;
  }
  if (!header) return `${name} ${showArguments(name === "ChannelOpenOk" ? {} : args)}`.trim();
  const { headers, ...properties } = propertiesOf(method);
  return [
    name,
    showBody(Buffer.concat(bodies)),
    showArguments(args),
    showArguments(properties),
    headers && `headers=${showTable(typedHeaders(header, properties))}`,
  ]
    .filter(Boolean)
    .join(" ");
}

export const withoutGeneratedNames = (line) =>
  line
    .replace(/(amq\.gen-|amq\.ctag-)[\w-]+/g, "$1*")
    .replace(/(amq\.rabbitmq\.reply-to\.)[\w+/=.-]{8,}/g, "$1*");
