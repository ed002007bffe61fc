/**
 * The declarations of one `.proto` file, in time that is linear in its size. Options and services do not change how a
 * value is read, and are passed over.
 */

const MAX_DEPTH = 64;
const MAX_FIELD_ID = 2 ** 29 - 1;
const TOKEN = /\s+|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?|[\w.]+|[\s\S]/g;
const NAME = /^[A-Za-z_]\w*$/;
const TYPE_NAME = /^\.?[A-Za-z_][\w.]*$/;
const INTEGER = /^(0x[\da-f]+|0[0-7]*|[1-9]\d*)$/i;
const CLOSERS = new Map(Object.entries({ "{": "}", "[": "]", "(": ")" }));

export interface ProtoField {
  readonly name: string;
  readonly id: number;
  readonly line: number;
  readonly repeated: boolean;
  /** Of a map. */
  readonly keyType?: string;
  /** A scalar's name, or as it was written. */
  readonly type: string;
  readonly oneOf?: string;
  /** Set once all types are known, unless it is a scalar. */
  resolvedType?: Scope;
}

/** A package, a message or an enum. */
export class Scope {
  readonly fullName: string;
  readonly children = new Map<string, Scope>();
  readonly fieldsById = new Map<number, ProtoField>();
  readonly valuesById = new Map<number, string>();
  /** In the file's order. A map field counts, as `undefined`: protoc makes a message of its entry. */
  readonly messages: (Scope | undefined)[] = [];
  readonly depth: number;

  constructor(
    readonly kind: "package" | "message" | "enum",
    name: string,
    readonly parent?: Scope,
  ) {
    this.fullName = parent?.fullName ? `${parent.fullName}.${name}` : name;
    this.depth = parent ? parent.depth + 1 : 0;
  }
}

/** A field, where its type is looked up, and the message that it extends, if any. */
export interface Declaration {
  readonly field: ProtoField;
  readonly scope: Scope;
  readonly extendee?: string;
}

export class ProtoParser {
  readonly imports = new Set<string>();
  readonly declarations: Declaration[] = [];
  /** The file's package. */
  scope: Scope;
  private readonly tokens: { text: string; line: number }[] = [];
  private position = 0;
  private line = 1;
  private hasDefinitions = false;

  constructor(text: string, root: Scope) {
    this.scope = root;
    let line = 1;
    for (const [token] of text.replace(/\r\n?/g, "\n").matchAll(TOKEN)) {
      if (/^(\s|\/[/*])/.test(token)) line += token.split("\n").length - 1;
      else this.tokens.push({ text: token, line });
    }
    while (this.peek() !== undefined) this.fileStatement();
  }

  private refuse(problem: string): never {
    throw new Error(`${problem} (line ${this.line})`);
  }

  private peek(ahead = 0): string | undefined {
    return this.tokens[this.position + ahead]?.text;
  }

  private next(what = "more", pattern?: RegExp): string {
    const { text, line } = this.tokens[this.position++] ?? this.refuse(`it ends where ${what} should follow`);
    this.line = line;
    if (pattern && !pattern.test(text)) this.refuse(`expected ${what}, not '${text.slice(0, 80)}'`);
    return text;
  }

  private takes(...words: string[]): boolean {
    return words.includes(this.peek() ?? "") && this.next() !== "";
  }

  private expect(word: string): void {
    if (!this.takes(word)) this.next(`'${word}'`, /^$/);
  }

  private integer(): number {
    const sign = this.takes("-") ? -1 : 1;
    return sign * Number(this.next("a number", INTEGER).replace(/^0(?=\d)/, "0o"));
  }

  /** Up to and with `end`, and over any brackets on the way. */
  private passTo(end: string): void {
    for (const awaited = [end]; awaited.length > 0; ) {
      const token = this.next(`'${awaited.at(-1)}'`);
      if (token === awaited.at(-1)) awaited.pop();
      else if (CLOSERS.has(token)) awaited.push(CLOSERS.get(token) as string);
      else if (/^[}\])]$/.test(token)) this.refuse(`expected '${awaited.at(-1)}', not '${token}'`);
    }
  }

  private block(statement: () => void): void {
    this.expect("{");
    while (!this.takes("}")) {
      if (this.takes("option", "reserved", "extensions")) this.passTo(";");
      else if (!this.takes(";")) statement();
    }
  }

  private define(kind: Scope["kind"], name: string, parent: Scope): Scope {
    const known = parent.children.get(name);
    if (known?.kind === "package" && kind === "package") return known;
    if (known) this.refuse(`'${name}' is defined twice`);
    if (parent.depth >= MAX_DEPTH) this.refuse(`it is nested more than ${MAX_DEPTH} deep`);
    const scope = new Scope(kind, name, parent);
    parent.children.set(name, scope);
    if (kind === "message") parent.messages.push(scope);
    this.hasDefinitions ||= kind !== "package";
    return scope;
  }

  private fileStatement(): void {
    if (this.takes("syntax", "edition")) {
      this.expect("=");
      this.next("proto2, proto3 or a year, in quotes", /^["'](proto[23]|\d{4})["']$/);
      this.expect(";");
    } else if (this.takes("package")) {
      if (this.scope.parent || this.hasDefinitions) this.refuse("package must come first, and once");
      for (const name of this.next("a name", TYPE_NAME).split("."))
        this.scope = this.define("package", name, this.scope);
      this.expect(";");
    } else if (this.takes("import")) {
      this.takes("public", "weak", "option");
      this.imports.add(this.next("a file's name in quotes", /^["']/).slice(1, -1));
      this.expect(";");
    } else if (this.takes("option")) this.passTo(";");
    else if (this.takes("service")) {
      this.next("a name", NAME);
      this.expect("{");
      this.passTo("}");
    } else if (!this.takes(";") && !this.definition(this.scope)) this.next("a message or an enum", /^$/);
  }

  private definition(parent: Scope): boolean {
    if (this.peek(3) === "{") this.takes("export", "local");
    if (this.takes("message")) this.messageBody(this.define("message", this.next("a name", NAME), parent));
    else if (this.takes("enum")) this.enumBody(this.define("enum", this.next("a name", NAME), parent));
    else if (this.takes("extend")) {
      const extendee = this.next("a message's name", TYPE_NAME);
      this.block(() => this.field(parent, { extendee }));
    } else return false;
    return true;
  }

  private messageBody(message: Scope): void {
    this.block(() => {
      if (this.takes("oneof")) {
        const oneOf = this.next("a name", NAME);
        this.block(() => this.field(message, { oneOf }));
      } else if (!this.definition(message)) this.field(message, {});
    });
  }

  /** Of several names for one number, the first counts. */
  private enumBody({ valuesById }: Scope): void {
    this.block(() => {
      const name = this.next("a name", NAME);
      const id = this.numberAndOptions();
      if (!valuesById.has(id)) valuesById.set(id, name);
      this.expect(";");
    });
  }

  private numberAndOptions(): number {
    this.expect("=");
    const id = this.integer();
    if (this.takes("[")) this.passTo("]");
    return id;
  }

  private field(scope: Scope, { oneOf, extendee }: { oneOf?: string; extendee?: string }): void {
    const repeated = this.takes("repeated");
    if (!repeated) this.takes("optional", "required");
    let type = this.next("a type", TYPE_NAME);
    let keyType: string | undefined;
    if (type === "map" && this.takes("<")) {
      keyType = this.next(
        "a whole number's type, bool or string",
        /^(([us]?int|s?fixed)(32|64)|bool|string)$/,
      );
      this.expect(",");
      type = this.next("a type", TYPE_NAME);
      this.expect(">");
      scope.messages.push(undefined);
    }
    let name = this.next("a name", NAME);
    const [id, { line }] = [this.numberAndOptions(), this];
    if (id < 1 || id > MAX_FIELD_ID) this.refuse(`a field's number is from 1 to ${MAX_FIELD_ID}`);
    if (type === "group" && this.peek() === "{") {
      this.messageBody(this.define("message", name, scope));
      [type, name] = [name, name.toLowerCase()];
    } else this.expect(";");
    this.declarations.push({ field: { name, id, line, repeated, keyType, type, oneOf }, scope, extendee });
  }
}
