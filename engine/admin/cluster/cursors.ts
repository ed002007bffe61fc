import { BrokerError } from "../../common/errors";

/** The two numbers of a cursor written as `first-second`. */
export function readCursor(cursor: string | undefined): [number, number] | undefined {
  if (cursor === undefined) return undefined;
  const [, first, second] = /^(\d{1,15})-(\d{1,15})$/.exec(cursor) ?? [];
  if (second === undefined)
    throw new BrokerError("INVALID_ARGUMENT", "cursor: not a nextCursor of this list");
  return [Number(first), Number(second)];
}
