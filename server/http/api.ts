import type { Logger } from "../../engine/common/logger";
import type { Api } from "./login-wall";

/** Loads the API at its first request, so that its schemas cost no start any time. */
export function lazyApi(logger: Logger): Api {
  // What one request leaves behind, such as a stream that fails as it is cancelled, must not end the broker.
  process.on("unhandledRejection", (err) => logger.error({ err }, "A promise failed unexpectedly"));
  let serve: Api | undefined;
  return async (request, response, visitor) => {
    try {
      serve ??= (await import("../api/serve")).serveApi;
      await serve(request, response, visitor);
    } catch (err) {
      // A stream that ends early has closed the response, and is no bug.
      if (!response.destroyed) logger.error({ err }, "A request failed unexpectedly");
      throw err;
    }
  };
}
