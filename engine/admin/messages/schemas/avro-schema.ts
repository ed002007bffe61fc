/**
 * Reads an Avro schema into plain data, for the broker to check and the console to decode by. The Avro libraries
 * for JavaScript build their decoders with `new Function`, and a schema is users' text.
 */
import { isObject } from "../../../common/json";

const PRIMITIVES = ["null", "boolean", "int", "long", "float", "double", "bytes", "string"] as const;
const NAME = /^[A-Za-z_]\w*$/;
const MAX_DEPTH = 64;
/** Far above what databases give, and low enough to print. */
const MAX_SCALE = 1_000;

export interface Annotation {
  readonly logicalType?: string;
  /** Of a decimal. */
  readonly scale?: number;
}

/** A record may hold itself, so this is a graph. */
export type AvroType =
  | ({ readonly kind: (typeof PRIMITIVES)[number] } & Annotation)
  | ({ readonly kind: "fixed"; readonly name: string; readonly size: number } & Annotation)
  | { readonly kind: "enum"; readonly name: string; readonly symbols: readonly string[] }
  | { readonly kind: "record"; readonly name: string; readonly fields: { name: string; type: AvroType }[] }
  | { readonly kind: "array" | "map"; readonly of: AvroType }
  | { readonly kind: "union"; readonly branches: readonly AvroType[] };

type Json = Record<string, unknown>;

interface Place {
  readonly path: string;
  readonly namespace: string;
  readonly depth: number;
}

const shown = (json: unknown): string =>
  isObject(json) ? "an object" : `${JSON.stringify(json)}`.slice(0, 80);

function refuse({ path }: Place, problem: string): never {
  throw new Error(path === "" ? problem : `${path}: ${problem}`);
}

export const nameOfType = (type: AvroType): string => ("name" in type ? type.name : type.kind);

function requireDistinct(names: readonly string[], what: string, place: Place): void {
  const seen = new Set<string>();
  for (const name of names)
    if (seen.size === seen.add(name).size) refuse(place, `the ${what} ${shown(name)} comes twice`);
}

/** One that does not fit its type is ignored, as the specification says. */
function annotationOf({ logicalType, scale: given = 0 }: Json): Annotation {
  if (typeof logicalType !== "string") return {};
  if (logicalType !== "decimal") return { logicalType };
  const scale = typeof given === "object" ? Number.NaN : Number(given);
  const isValid = Number.isInteger(scale) && scale >= 0 && scale <= MAX_SCALE;
  return isValid ? { logicalType, scale } : {};
}

class SchemaParser {
  private readonly named = new Map<string, AvroType>();

  typeOf(json: unknown, outer: Place): AvroType {
    const place = { ...outer, depth: outer.depth + 1 };
    if (place.depth > MAX_DEPTH) throw new Error(`it is nested more than ${MAX_DEPTH} deep`);
    if (typeof json === "string") return this.lookUp(json, place);
    if (Array.isArray(json)) return this.unionOf(json, place);
    if (!isObject(json)) refuse(place, `a type is a name, a list or an object, not ${shown(json)}`);
    const { type } = json;
    const part = (name: string): unknown => json[name] ?? refuse(place, `the ${type} lacks "${name}"`);
    if (type === undefined) refuse(place, 'the object lacks "type"');
    if (type === "array") return { kind: type, of: this.typeOf(part("items"), place) };
    if (type === "map") return { kind: type, of: this.typeOf(part("values"), place) };
    if (type === "record" || type === "error") return this.recordOf(json, part("fields"), place);
    if (type === "enum") {
      const symbols = part("symbols");
      if (!Array.isArray(symbols) || !symbols.every((each) => typeof each === "string" && NAME.test(each)))
        refuse(place, '"symbols" must be a list of names');
      requireDistinct(symbols, "symbol", place);
      return this.define({ kind: type, name: fullNameOf(json, place), symbols }, place);
    }
    if (type === "fixed") {
      const size = part("size") as number;
      if (!Number.isInteger(size) || size < 0) refuse(place, `"size" must be a count, not ${shown(size)}`);
      return this.define({ kind: type, name: fullNameOf(json, place), size, ...annotationOf(json) }, place);
    }
    const inner = this.typeOf(type, place);
    return PRIMITIVES.some((kind) => kind === type) ? { ...inner, ...annotationOf(json) } : inner;
  }

  private lookUp(name: string, place: Place): AvroType {
    const kind = PRIMITIVES.find((each) => each === name);
    if (kind) return { kind };
    return (
      this.named.get(`${place.namespace}.${name}`) ??
      this.named.get(name) ??
      refuse(place, `the type ${shown(name)} is not defined before it is used`)
    );
  }

  private define<Type extends AvroType & { name: string }>(type: Type, place: Place): Type {
    if (this.named.has(type.name)) refuse(place, `the type ${shown(type.name)} is defined twice`);
    this.named.set(type.name, type);
    return type;
  }

  private unionOf(json: readonly unknown[], place: Place): AvroType {
    const branches = json.map((branch) => this.typeOf(branch, place));
    if (branches.some(({ kind }) => kind === "union")) refuse(place, "a union cannot hold a union");
    requireDistinct(branches.map(nameOfType), "branch", place);
    return { kind: "union", branches };
  }

  private recordOf(json: Json, given: unknown, place: Place): AvroType {
    if (!Array.isArray(given)) refuse(place, '"fields" must be a list');
    const name = fullNameOf(json, place);
    const fields: { name: string; type: AvroType }[] = [];
    const record = this.define({ kind: "record", name, fields }, place);
    const inside = { ...place, path: name, namespace: name.slice(0, Math.max(0, name.lastIndexOf("."))) };
    for (const field of given) {
      if (!isObject(field) || typeof field.name !== "string") refuse(inside, 'a field lacks its "name"');
      const at = { ...inside, path: `${name}.${field.name}` };
      fields.push({ name: field.name, type: this.typeOf(field.type ?? refuse(at, 'it lacks "type"'), at) });
    }
    requireDistinct(
      fields.map((field) => field.name),
      "field",
      inside,
    );
    return record;
  }
}

function fullNameOf(json: Json, place: Place): string {
  const { name, type } = json;
  const namespace = json.namespace ?? place.namespace;
  if (typeof name !== "string") refuse(place, `the ${type} lacks its "name"`);
  if (typeof namespace !== "string") refuse(place, '"namespace" must be text');
  if (!NAME.test(name.slice(name.lastIndexOf(".") + 1))) refuse(place, `${shown(name)} is no valid name`);
  return name.includes(".") || namespace === "" ? name : `${namespace}.${name}`;
}

export function parseAvroSchema(text: string): AvroType {
  let json: unknown;
  try {
    json = JSON.parse(text.trim());
  } catch (error) {
    throw new Error(`it must be JSON, as in an .avsc file. ${(error as Error).message}`);
  }
  if (isObject(json) && json.type === undefined && typeof json.schema === "string")
    throw new Error(`this is a registry's answer. Give the text of its "schema" field`);
  return new SchemaParser().typeOf(json, { path: "", namespace: "", depth: 0 });
}
