import { callerOf } from "@/server/api/caller";
import { errorResponse } from "@/server/api/errors";
import { adminFor } from "@/server/runtime";

export async function GET(request: Request): Promise<Response> {
  try {
    const headers = { "content-type": "text/plain; version=0.0.4; charset=utf-8" };
    return new Response(await adminFor(callerOf(request, "rest")).prometheusText(), { headers });
  } catch (error) {
    return errorResponse(error);
  }
}
