import { useQuery } from "@tanstack/react-query";
import type { Account, Capability } from "@/engine/admin/types";
import { rolesWith } from "@/engine/admin/types";
import { trpc } from "../data/trpc";

/** A role may change while a page is open. */
const STALE_MS = 10_000;

/** Undefined until it has loaded. */
export function useAccount(): Account | undefined {
  return useQuery(trpc.account.get.queryOptions(undefined, { staleTime: STALE_MS })).data;
}

/** Whether the role allows it. The broker also applies the rules, and has the last word. */
export function useCan(capability: Capability): boolean {
  return useAccount()?.capabilities.includes(capability) ?? false;
}

/** Why a control is disabled, once it is known that the role does not allow it. */
export function useRefusal(capability: Capability | undefined): string | undefined {
  const account = useAccount();
  if (!capability || !account || account.capabilities.includes(capability)) return undefined;
  return account.role
    ? `Your role, ${account.role}, does not allow this. It takes ${rolesWith(capability).join(" or ")}`
    : "Log in to do this";
}
