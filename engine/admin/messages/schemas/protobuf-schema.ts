/**
 * Reads a `.proto` file into plain data, for the broker to check and the console to decode by. The parser of
 * protobufjs takes seconds over a wide message, and a schema is users' text.
 */
import { type Declaration, ProtoParser, Scope } from "./proto-parser";

export type { ProtoField, Scope } from "./proto-parser";

export interface ProtobufSchema {
  /** The file's top-level messages, in its order. */
  readonly messages: readonly Scope[];
  /** The one that the topic names. */
  readonly chosen: Scope | undefined;
}

const SCALAR = /^(([us]?int|s?fixed)(32|64)|bool|string|bytes|float|double)$/;
const WRAPPED = ["Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes"];

/** The messages of each file in `google/protobuf`. */
const BUILT_IN = new Map(
  Object.entries({
    any: "message Any { string type_url = 1; bytes value = 2; }",
    duration: "message Duration { int64 seconds = 1; int32 nanos = 2; }",
    empty: "message Empty {}",
    field_mask: "message FieldMask { repeated string paths = 1; }",
    struct: `message Struct { map<string, Value> fields = 1; }
      message ListValue { repeated Value values = 1; }
      enum NullValue { NULL_VALUE = 0; }
      message Value { oneof kind { NullValue null_value = 1; double number_value = 2; string string_value = 3;
        bool bool_value = 4; Struct struct_value = 5; ListValue list_value = 6; } }`,
    timestamp: "message Timestamp { int64 seconds = 1; int32 nanos = 2; }",
    wrappers: WRAPPED.map((type) => `message ${type}Value { ${type.toLowerCase()} value = 1; }`).join(""),
  }).map(([name, text]) => [`google/protobuf/${name}.proto`, `package google.protobuf; ${text}`]),
);

const messagesIn = ({ messages }: Scope): Scope[] => messages.filter((each) => each !== undefined);

/** By its index in protoc's descriptor. One that names a map's entry must have been counted without those. */
export const nestedMessageAt = (parent: Scope, index: number): Scope | undefined =>
  parent.messages[index] ?? messagesIn(parent)[index];

/** From the innermost scope outwards. A leading dot starts at the root. */
function lookUp(name: string, from: Scope): Scope | undefined {
  const isAbsolute = name.startsWith(".");
  const path = name.slice(isAbsolute ? 1 : 0).split(".");
  for (let scope: Scope | undefined = from; scope; scope = scope.parent) {
    if (isAbsolute && scope.parent) continue;
    let found: Scope | undefined = scope;
    for (let at = 0; found && at < path.length; at++) found = found.children.get(path[at] as string);
    if (found && found.kind !== "package") return found;
  }
  return undefined;
}

function link(declarations: readonly Declaration[], advice: string): void {
  const names = new Map<Scope, Set<string>>();
  for (const { field, scope, extendee } of declarations) {
    const message = extendee === undefined ? scope : lookUp(extendee, scope);
    // It extends a message of another file, as a custom option does.
    if (!message) continue;
    if (message.fieldsById.has(field.id))
      throw new Error(`${message.fullName} has the field number ${field.id} twice (line ${field.line})`);
    const taken = names.get(scope) ?? new Set();
    if (taken.has(field.name)) throw new Error(`'${field.name}' is defined twice (line ${field.line})`);
    names.set(scope, taken.add(field.name));
    message.fieldsById.set(field.id, field);
    if (SCALAR.test(field.type)) continue;
    field.resolvedType = lookUp(field.type, scope);
    if (!field.resolvedType)
      throw new Error(`the type '${field.type.slice(0, 200)}' is not defined (line ${field.line})${advice}`);
  }
}

function everyMessageIn(parent: Scope): Scope[] {
  return messagesIn(parent).flatMap((message) => [message, ...everyMessageIn(message)]);
}

function choose(scope: Scope, name: string): Scope {
  const chosen = lookUp(name, scope);
  if (chosen?.kind === "message") return chosen;
  const names = everyMessageIn(scope)
    .slice(0, 10)
    .map(({ fullName }) => fullName);
  throw new Error(`it has no message ${JSON.stringify(name)}. It has ${names.join(", ")}`);
}

export function parseProtobufSchema(text: string, messageType?: string): ProtobufSchema {
  const root = new Scope("package", "");
  const { scope, imports, declarations } = new ProtoParser(text, root);
  const messages = messagesIn(scope);
  if (messages.length === 0) throw new Error("it defines no message");
  const chosen = messageType === undefined ? undefined : choose(scope, messageType);

  const absent: string[] = [];
  for (const file of imports) {
    const builtIn = BUILT_IN.get(file);
    if (builtIn) link(new ProtoParser(builtIn, root).declarations, "");
    else absent.push(file);
  }
  // An import that only brings options is not missed.
  const advice = `. Imports are not read: paste in what it needs of ${absent.join(", ")}`;
  link(declarations, absent.length > 0 ? advice : "");
  return { messages, chosen };
}
