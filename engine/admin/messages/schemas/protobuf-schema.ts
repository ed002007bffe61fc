/**
 * Reads a `.proto` file, for the broker to check and the console to decode by. Only protobufjs's parser and
 * reflection are used: its `decode`, `create` and `toObject` generate code from the schema, and its `load` opens files.
 */
import protobuf, { type NamespaceBase, type Type } from "protobufjs";

export interface ProtobufSchema {
  /** The file's top-level messages, in its order. */
  readonly messages: readonly Type[];
  /** The one that the topic names. */
  readonly chosen: Type | undefined;
}

export const messagesIn = (parent: NamespaceBase): Type[] =>
  parent.nestedArray.filter((each) => each instanceof protobuf.Type);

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
  const { root, package: packageName, imports = [] } = protobuf.parse(text.trimEnd(), { keepCase: true });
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
