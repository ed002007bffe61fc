/** The API's reference, as an OpenAPI document and as a page. */
import { nonceOf, POLICY_HEADER } from "../http/content-policy";
import { plainRoute } from "./route";

/** The build copies Swagger UI into public/, so the page makes no outside request. */
const pageOf = (nonce = ""): string => `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>API reference · BraidMQ</title>
    <link rel="icon" href="/icon.svg">
    <link rel="stylesheet" href="/vendor/swagger-ui/swagger-ui.css">
  </head>
  <body>
    <main id="reference"></main>
    <script nonce="${nonce}" src="/vendor/swagger-ui/swagger-ui-bundle.js"></script>
    <script nonce="${nonce}">
      SwaggerUIBundle({ dom_id: "#reference", url: "/api/v1/openapi.json", validatorUrl: null, deepLinking: true });
    </script>
  </body>
</html>`;

export const referenceRoute = plainRoute("GET /api/docs", ["getAccount"], async (admin, { incoming }) => {
  await admin.getAccount();
  const headers = { "content-type": "text/html; charset=utf-8", "cache-control": "no-store" };
  return { headers, body: pageOf(nonceOf(`${incoming.headers[POLICY_HEADER]}`)) };
});

let document: string | undefined;

export const documentRoute = plainRoute("GET /api/v1/openapi.json", ["getAccount"], async (admin) => {
  await admin.getAccount();
  document ??= JSON.stringify((await import("./openapi")).openApiDocument());
  return { headers: { "content-type": "application/json" }, body: document };
});
