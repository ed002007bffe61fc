import { handleUserImport } from "../accounts/import-route";
import { handleExport, handleImport } from "../transfer/handlers";
import { VALUE_ROUTES } from "../transfer/values";

/** Calls that stream, and so are route handlers and not procedures. Paths are relative to `/api/v1`. */
export const STREAMING_ROUTES = [
  ...VALUE_ROUTES,
  { method: "GET", path: "/topics/{name}/export", calls: handleExport.calls },
  { method: "POST", path: "/topics/{name}/import", calls: handleImport.calls },
  { method: "POST", path: "/users/import", calls: handleUserImport.calls },
];
