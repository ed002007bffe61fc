/** Who a CONNECT is from. A password counts before a certificate. */
import type { Access } from "../../../access";
import type { Identity } from "../../../access/types";
import { BrokerError, type ErrorCode } from "../../../common/errors";
import type { Connection } from "../../socket/connection";
import { REASON } from "../wire/constants";
import type { Connect } from "../wire/control-packets";
import { MqttError } from "../wire/errors";

const REFUSALS: Partial<Record<ErrorCode, number>> = {
  LIMIT_REACHED: REASON.quotaExceeded,
  UNAUTHENTICATED: REASON.badUserNameOrPassword,
  FORBIDDEN: REASON.notAuthorized,
  TOO_MANY_ATTEMPTS: REASON.connectionRateExceeded,
};

/** What the CONNACK says of an error. */
export function connectRefusalOf(error: unknown): unknown {
  if (!(error instanceof BrokerError)) return error;
  return new MqttError(REFUSALS[error.code] ?? REASON.serverUnavailable, error.message);
}

/** Absent if `logIn` has to decide. While there are no users, no credentials can be wrong. */
export function withoutLogin(access: Access, socket: Connection, connect: Connect): Identity | undefined {
  const givesLogin = Boolean(connect.userName || connect.password?.length || socket.certificateName);
  return !givesLogin || access.store.isUnclaimed ? access.anonymous("mqtt") : undefined;
}

export async function logIn(access: Access, socket: Connection, connect: Connect): Promise<Identity> {
  await access.whenKnown();
  const anonymous = withoutLogin(access, socket, connect);
  if (anonymous) return anonymous;
  const { userName = "", password = Buffer.alloc(0) } = connect;
  const door = { protocol: "mqtt", address: socket.client.address.host } as const;
  if (password.length === 0 && socket.certificateName !== undefined)
    return access.logins.withCertificate(door, socket.certificateName).catch((error: unknown) => {
      const isUnknown = error instanceof BrokerError && error.code === "UNAUTHENTICATED";
      throw isUnknown ? new MqttError(REASON.notAuthorized, error.message) : error;
    });
  if (userName === "" && password.length === 0)
    throw new MqttError(REASON.notAuthorized, "This node needs a user name and a password");
  return access.logins.withPassword(door, userName, password);
}
