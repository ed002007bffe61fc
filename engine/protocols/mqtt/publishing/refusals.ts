import { BrokerError, type ErrorCode } from "../../../common/errors";
import { REASON } from "../wire/constants";
import { MqttError } from "../wire/errors";

const FINAL: Partial<Record<ErrorCode, number>> = {
  INVALID_TOPIC_NAME: REASON.topicNameInvalid,
  LIMIT_REACHED: REASON.quotaExceeded,
  INVALID_RECORD: REASON.implementationSpecificError,
  MESSAGE_TOO_LARGE: REASON.implementationSpecificError,
};

/**
 * How to refuse a message that can never be stored. A client gives up one that is refused, so for any other
 * failure it loses its connection instead, and sends the message again.
 */
export function finalRefusalOf(error: unknown): MqttError | undefined {
  if (error instanceof MqttError) return error;
  if (!(error instanceof BrokerError)) return undefined;
  const reasonCode = FINAL[error.code];
  return reasonCode === undefined ? undefined : new MqttError(reasonCode, error.message);
}

/** Why a connection ends. Undefined for a bug. */
export function farewellOf(error: unknown): MqttError | undefined {
  if (!(error instanceof BrokerError)) return finalRefusalOf(error);
  if (error.code === "SHUTTING_DOWN") return new MqttError(REASON.serverShuttingDown, error.message);
  const reasonCode = error.code === "DISK_FULL" ? REASON.quotaExceeded : REASON.serverBusy;
  return finalRefusalOf(error) ?? new MqttError(reasonCode, error.message);
}
