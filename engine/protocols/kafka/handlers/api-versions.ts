import type { Handler } from "../context";
import { ERROR } from "../errors";
import { APIS, type ResponseOf } from "../wire/apis";

export const apiVersions: Handler<"ApiVersions"> = async (request, { client }) => {
  client.softwareName = request.clientSoftwareName;
  client.softwareVersion = request.clientSoftwareVersion;
  return { apis: Object.values(APIS) };
};

/** Sent as version 0 to a client that asked in a newer version than ours, which then asks again. */
export const VERSION_TOO_NEW: ResponseOf<"ApiVersions"> = {
  errorCode: ERROR.UNSUPPORTED_VERSION,
  apis: [APIS.ApiVersions],
};
