/**
 * Reads a `.proto` file, for the broker to check and the console to decode by. Only protobufjs's parser and
 * reflection are used: its `decode`, `create` and `toObject` generate code from the schema, and its `load` opens files.
 */
import protobuf, { type IParserResult, type NamespaceBase, type Type } from "protobufjs";

export interface ProtobufSchema {
  /** The file's top-level messages, in its order. */
  readonly messages: readonly Type[];
  /** The one that the topic names. */
  readonly chosen: Type | undefined;
}

/** The parser checks each field against all that is reserved. */
const MAX_RESERVED_CHARACTERS = 8 * 1024;

/** Of each message, in the file's order. A map field counts, as `undefined`: protoc makes a message of its entry. */
const nestedTypes = new WeakMap<Type, (Type | undefined)[]>();

// The library indexes all of a message's fields again for each one that it adds: ten seconds for 7,000.
const { add } = protobuf.Type.prototype;
protobuf.Type.prototype.add = function addKeepingIndex(this: Type, object): Type {
  const { fieldsById } = this;
  add.call(this, object);
  if (object instanceof protobuf.Field && object.message === this) fieldsById[object.id] = object;
  if (object instanceof protobuf.Type || object instanceof protobuf.MapField) {
    if (!nestedTypes.has(this)) nestedTypes.set(this, []);
    nestedTypes.get(this)?.push(object instanceof protobuf.Type ? object : undefined);
  }
  return Object.assign(this, { _fieldsById: fieldsById });
};

function parseFile(text: string): IParserResult {
  const reserved = text.match(/\breserved\s+[\d"'][^;]*/g)?.join("") ?? "";
  if (reserved.length > MAX_RESERVED_CHARACTERS)
    throw new Error(`its reserved lists have more than ${MAX_RESERVED_CHARACTERS} characters`);
  const root = new protobuf.Root();
  // An extension of a message that is not defined before it, such as a custom option, is passed over.
  root.deferred.push = (): number => 0;
  return protobuf.parse(text.replace(/\r\n?/g, "\n"), root, { keepCase: true });
}

const messagesIn = (parent: NamespaceBase): Type[] =>
  parent.nestedArray.filter((each) => each instanceof protobuf.Type);

/** By its index in protoc's descriptor. One that names a map's entry must have been counted without those. */
export const nestedMessageAt = (parent: Type, index: number): Type | undefined =>
  nestedTypes.get(parent)?.[index] ?? messagesIn(parent)[index];

function everyMessageIn(parent: NamespaceBase): Type[] {
  return messagesIn(parent).flatMap((message) => [message, ...everyMessageIn(message)]);
}

function choose(scope: NamespaceBase, name: string): Type {
  const all = everyMessageIn(scope);
  const chosen = all.find(({ fullName }) =>
    [name, `.${name}`, `${scope.fullName}.${name}`].includes(fullName),
  );
  if (chosen) return chosen;
  const names = all.slice(0, 10).map(({ fullName }) => fullName.slice(1));
  throw new Error(`it has no message ${JSON.stringify(name)}. It has ${names.join(", ")}`);
}

export function parseProtobufSchema(text: string, messageType?: string): ProtobufSchema {
  const { root, package: packageName, imports = [] } = parseFile(text);
  const scope = packageName ? root.define(packageName) : root;
  const messages = messagesIn(scope);
  if (messages.length === 0) throw new Error("it defines no message");
  const chosen = messageType === undefined ? undefined : choose(scope, messageType);

  const absent: string[] = [];
  for (const file of new Set(imports)) {
    const builtIn = file.startsWith("google/protobuf/") && protobuf.common.get(file);
    if (builtIn) root.addJSON(builtIn.nested ?? {});
    else absent.push(file);
  }
  try {
    root.resolveAll();
  } catch (error) {
    // An import that only brings options is not missed.
    const advice =
      absent.length > 0 ? `. Imports are not read: paste in what it needs of ${absent.join(", ")}` : "";
    throw new Error(`${(error as Error).message}${advice}`);
  }
  return { messages, chosen };
}
