import { TRPCClientError } from "@trpc/client";

export interface RequestError {
  readonly message: string;
  /** Present when the broker itself refused. */
  readonly data?: { readonly brokerCode: string } | null;
}

export function isUnreachable(error: RequestError): boolean {
  return error instanceof TRPCClientError && !error.shape;
}

export const isForbidden = (error: RequestError | null): boolean => error?.data?.brokerCode === "FORBIDDEN";

export function describeError(error: RequestError): string {
  return isUnreachable(error) ? "The broker did not answer." : error.message;
}
