import { routeHandler } from "@/server/api/route-handler";
import { nonceOf } from "@/server/http/content-policy";

/** The API reference. The build copies Swagger UI into public/, so the page makes no outside request. */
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

export const GET = routeHandler(["getAccount"], async (admin, request) => {
  await admin.getAccount();
  const headers = { "content-type": "text/html; charset=utf-8", "cache-control": "no-store" };
  return new Response(pageOf(nonceOf(request.headers)), { headers });
});
