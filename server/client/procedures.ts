/**
 * The API's types with nothing of the server in them. They are inferred types of values, since those are what the
 * compiler writes out in full: see scripts/client-types.mjs.
 */
import type {
  inferRouterError,
  TRPCBuiltRouter,
  TRPCMutationProcedure,
  TRPCQueryProcedure,
  TRPCSubscriptionProcedure,
} from "@trpc/server";
import type { AppRouter } from "../api/router";

/** A union loses its name when its members are boxed and taken out again. */
type Unnamed<Value> = (Value extends unknown ? [Value] : never)[0];

/** The keys are renamed to themselves, or the compiler would copy a field's annotation, with the names in it. */
type Plain<Value> =
  Value extends AsyncIterable<infer Item>
    ? AsyncIterable<Plain<Item>>
    : Value extends readonly unknown[]
      ? { [Index in keyof Value]: Unnamed<Plain<Value[Index]>> }
      : Value extends object
        ? { [Key in keyof Value as `${Key & string}`]: Unnamed<Plain<Value[Key]>> }
        : Value;

type Procedures<Part> = Part extends {
  _def: { type: infer Type; $types: { input: infer Input; output: infer Output } };
}
  ? Type extends "query"
    ? TRPCQueryProcedure<{ input: Plain<Input>; output: Plain<Output>; meta: object }>
    : Type extends "mutation"
      ? TRPCMutationProcedure<{ input: Plain<Input>; output: Plain<Output>; meta: object }>
      : TRPCSubscriptionProcedure<{ input: Plain<Input>; output: Plain<Output>; meta: object }>
  : { [Name in keyof Part]: Procedures<Part[Name]> };

type Root = { ctx: object; meta: object; errorShape: Plain<inferRouterError<AppRouter>>; transformer: false };

declare function plainRouter(): TRPCBuiltRouter<Plain<Root>, Procedures<AppRouter["_def"]["record"]>>;

/** Only for its type. Nothing loads this file. */
export const router = plainRouter();
