/** The API reference. The build copies Swagger UI into public/, so the page makes no outside request. */
const PAGE = `<!doctype html>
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
    <script src="/vendor/swagger-ui/swagger-ui-bundle.js"></script>
    <script>
      SwaggerUIBundle({ dom_id: "#reference", url: "/api/v1/openapi.json", validatorUrl: null, deepLinking: true });
    </script>
  </body>
</html>`;

export function GET(): Response {
  return new Response(PAGE, { headers: { "content-type": "text/html; charset=utf-8" } });
}
