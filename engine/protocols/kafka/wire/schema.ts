/** The vocabulary in which the families in `apis.ts` describe Kafka's messages. */
export type Primitive =
  | "boolean"
  | "int8"
  | "int16"
  | "int32"
  | "int64"
  | "uuid"
  | "string"
  | "nullableString"
  | "bytes"
  | "records";

export type Shape =
  | { readonly kind: Primitive }
  | { readonly kind: "array"; readonly item: Field<unknown>; readonly nullable: boolean }
  | { readonly kind: "struct"; readonly fields: Fields; readonly nullable: boolean };

export type Fields = Readonly<Record<string, Field<unknown>>>;
export type ValueOf<F> = F extends Field<infer Value> ? Value : never;
export type Struct<F extends Fields> = { readonly [Name in keyof F]: ValueOf<F[Name]> };

/** What is given to an encoder: a field that is left out is sent as its default. */
export type Sparse<Value> = Value extends Buffer | string | number | boolean | null | undefined
  ? Value
  : Value extends readonly (infer Item)[]
    ? readonly Sparse<Item>[]
    : { readonly [Name in keyof Value]?: Sparse<Value[Name]> };

export class Field<Value> {
  constructor(
    readonly shape: Shape,
    /** Also what a version without the field decodes to. */
    readonly defaultValue: Value,
    readonly minVersion = 0,
    readonly maxVersion = Number.POSITIVE_INFINITY,
    readonly tag: number | undefined = undefined,
  ) {}

  versions(min: number, max?: number): Field<Value> {
    return new Field(this.shape, this.defaultValue, min, max, this.tag);
  }

  since(version: number): Field<Value> {
    return this.versions(version);
  }

  default(value: Value): Field<Value> {
    return new Field(this.shape, value, this.minVersion, this.maxVersion, this.tag);
  }

  /** Sent among its struct's tagged fields, unless it is `undefined`. List them in the order of their tags. */
  tagged(tag: number): Field<Value | undefined> {
    return new Field<Value | undefined>(this.shape, undefined, this.minVersion, this.maxVersion, tag);
  }
}

export const boolean = new Field<boolean>({ kind: "boolean" }, false);
export const int8 = new Field<number>({ kind: "int8" }, 0);
export const int16 = new Field<number>({ kind: "int16" }, 0);
export const int32 = new Field<number>({ kind: "int32" }, 0);
export const int64 = new Field<number>({ kind: "int64" }, 0);
export const NO_UUID = "0".repeat(32);
/** 32 hex digits. */
export const uuid = new Field<string>({ kind: "uuid" }, NO_UUID);
export const string = new Field<string>({ kind: "string" }, "");
export const nullableString = new Field<string | null>({ kind: "nullableString" }, null);
/** Decodes to a copy, which may be kept. */
export const bytes = new Field<Buffer>({ kind: "bytes" }, Buffer.alloc(0));
/** Decodes to a view of the frame. */
export const records = new Field<Buffer | null>({ kind: "records" }, null);

export function struct<F extends Fields>(fields: F): Field<Struct<F>> {
  return new Field({ kind: "struct", fields, nullable: false }, {} as Struct<F>);
}

export function nullableStruct<F extends Fields>(fields: F): Field<Struct<F> | null> {
  return new Field<Struct<F> | null>({ kind: "struct", fields, nullable: true }, null);
}

export function array<Item>(item: Field<Item>): Field<readonly Item[]> {
  return new Field<readonly Item[]>({ kind: "array", item, nullable: false }, []);
}

export function nullableArray<Item>(item: Field<Item>): Field<readonly Item[] | null> {
  return new Field<readonly Item[] | null>({ kind: "array", item, nullable: true }, null);
}

export function structs<F extends Fields>(fields: F): Field<readonly Struct<F>[]> {
  return array(struct(fields));
}

export interface Api<Request = unknown, Response = unknown> {
  readonly key: number;
  readonly minVersion: number;
  readonly maxVersion: number;
  /** From this version on, lengths are varints and every struct ends in tagged fields. */
  readonly flexibleSince: number;
  readonly request: Field<Request>;
  readonly response: Field<Response>;
}
