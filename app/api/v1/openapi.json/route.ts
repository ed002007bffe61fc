import { openApiDocument } from "@/server/api/openapi";
import { routeHandler } from "@/server/api/route-handler";

let document: string | undefined;

export const GET = routeHandler(["getAccount"], async (admin) => {
  await admin.getAccount();
  document ??= JSON.stringify(openApiDocument());
  return new Response(document, { headers: { "content-type": "application/json" } });
});
