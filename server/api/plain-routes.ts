import { userImportRoute } from "../accounts/import-route";
import { exportRoute, importRoute } from "../transfer/handlers";
import { VALUE_ROUTES } from "../transfer/values";
import { documentRoute, referenceRoute } from "./reference";
import { plainRoute, type Route } from "./route";
import { loginRoute, logoutRoute } from "./session";

const metricsRoute = plainRoute("GET /metrics", ["prometheusText"], async (admin) => ({
  headers: { "content-type": "text/plain; version=0.0.4; charset=utf-8" },
  body: await admin.prometheusText(),
}));

/** The calls that are no procedures, because they move files, set cookies or do not answer in JSON. */
export const PLAIN_ROUTES: readonly Route[] = [
  ...VALUE_ROUTES,
  exportRoute,
  importRoute,
  userImportRoute,
  documentRoute,
  referenceRoute,
  metricsRoute,
  loginRoute,
  logoutRoute,
];
