/** A call as a value, so that a dialog previews, makes and shows as `curl` one and the same thing. */

import { getUntypedClient } from "@trpc/client";
import type { inferRouterInputs, inferRouterOutputs } from "@trpc/server";
import type { AppRouter } from "@/server/api/router";
import { type RestRequest, urlOf } from "./curl";
import { fetchInSession } from "./session";
import { api } from "./trpc";

type Inputs = Omit<inferRouterInputs<AppRouter>, "live">;
type Procedure = { [Router in keyof Inputs]: `${Router}.${keyof Inputs[Router] & string}` }[keyof Inputs];
type At<Tree, Path> = Path extends `${infer Router extends keyof Tree & string}.${infer Name}`
  ? Tree[Router][Name & keyof Tree[Router]]
  : never;

export interface ApiCall<Outcome = unknown> {
  readonly procedure: string;
  readonly input: object;
  /** Only for a mutation. A dry run gives its own input. */
  send(instead?: object): Promise<Outcome>;
}

export function apiCall<Path extends Procedure>(
  procedure: Path,
  input: At<Inputs, Path> & object,
): ApiCall<At<inferRouterOutputs<AppRouter>, Path>> {
  return {
    procedure,
    input,
    send: (instead) => getUntypedClient(api).mutation(procedure, instead ?? input) as Promise<never>,
  };
}

/** A REST call whose body is a file. */
export interface Upload extends RestRequest {
  readonly file: { readonly name: string; readonly type: string };
}

export async function sendUpload<Outcome>(upload: Upload, body: File): Promise<Outcome> {
  const headers = { "content-type": upload.file.type };
  const response = await fetchInSession(urlOf(upload), { method: "POST", headers, body }).catch(() => {
    throw new Error(
      "The upload did not finish: the broker went away, or the file changed after it was chosen. See what arrived, then choose the file again.",
    );
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.message);
  return answer;
}
