import { BrokerError } from "../../../common/errors";
import { MAX_SHORT_STRING_BYTES } from "../wire/bytes";
import { AmqpError } from "../wire/errors";
import type { Fields } from "../wire/methods";

/** What a client is told of any error. */
export function toAmqpError(error: unknown): AmqpError {
  if (error instanceof AmqpError) return error;
  if (!(error instanceof BrokerError)) return new AmqpError("INTERNAL_ERROR", "see the broker's log");
  if (error.code === "SHUTTING_DOWN") return shuttingDown();
  if (error.code === "FORBIDDEN") return new AmqpError("ACCESS_REFUSED", error.message);
  if (error.code === "MESSAGE_TOO_LARGE" || error.code === "LIMIT_REACHED")
    return new AmqpError("PRECONDITION_FAILED", error.message);
  return new AmqpError(error.code === "DISK_FULL" ? "RESOURCE_ERROR" : "INTERNAL_ERROR", error.message);
}

export const shuttingDown = (): AmqpError =>
  new AmqpError("CONNECTION_FORCED", "broker forced connection closure with reason 'shutdown'");

export function closeFields({ replyCode, message }: AmqpError, methodId: number): Fields<"channel.close"> {
  const bytes = Buffer.from(message);
  const isCut = bytes.length > MAX_SHORT_STRING_BYTES;
  const replyText = isCut ? `${bytes.toString("utf8", 0, MAX_SHORT_STRING_BYTES - 3)}...` : message;
  return { replyCode, replyText, classId: methodId >>> 16, methodId: methodId & 0xffff };
}
