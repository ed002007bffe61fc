import { errorResponse } from "@/server/api/errors";
import { admin } from "@/server/runtime";

export async function GET(): Promise<Response> {
  try {
    const headers = { "content-type": "text/plain; version=0.0.4; charset=utf-8" };
    return new Response(await admin.prometheusText(), { headers });
  } catch (error) {
    return errorResponse(error);
  }
}
