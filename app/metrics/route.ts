import { routeHandler } from "@/server/api/route-handler";

export const GET = routeHandler(["prometheusText"], async (admin) => {
  const headers = { "content-type": "text/plain; version=0.0.4; charset=utf-8" };
  return new Response(await admin.prometheusText(), { headers });
});
