/** Fields that messages of every family have. */
import { int16, int32, int64, nullableString, string, struct } from "./schema";

export const throttleTimeMs = int32;
export const errorCode = int16;
export const errorMessage = nullableString;
export const unknownInt32 = int32.default(-1);
export const unknownInt64 = int64.default(-1);
export const operationsNotReported = int32.default(-(2 ** 31));
export const brokerAddress = struct({ nodeId: int32, host: string, port: int32, rack: nullableString });
