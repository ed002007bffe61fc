import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useDebounce } from "use-debounce";
import type { TopicOutcome } from "@/engine/admin/types";
import type { RequestError } from "./errors";
import { api } from "./trpc";

const TYPING_PAUSE_MS = 200;

type Call = "create" | "update" | "setStorage" | "delete";
type InputOf<Name extends Call> = Parameters<(typeof api.topics)[Name]["mutate"]>[0];

export interface DryRun<Outcome> {
  /** May describe the input before this one, so that the preview does not flicker while the user types. */
  readonly outcome: Outcome | undefined;
  readonly error: RequestError | null;
  /** `outcome` describes exactly this input: the user has seen what the real call will do. */
  readonly current: boolean;
}

/** Asks the broker what a call would do. It asks nothing while `input` is undefined. */
export function usePreview<Input extends object, Outcome>(
  name: string,
  input: Input | undefined,
  call: (input: Input & { dryRun: true }) => Promise<Outcome>,
): DryRun<Outcome> {
  const wanted = JSON.stringify(input);
  const [asked] = useDebounce(wanted, TYPING_PAUSE_MS);
  const { data, error, isPlaceholderData } = useQuery({
    queryKey: ["dryRun", name, asked],
    queryFn: () => call({ ...JSON.parse(asked), dryRun: true }),
    enabled: asked !== undefined,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  if (input === undefined) return { outcome: undefined, error: null, current: false };
  return {
    outcome: error ? undefined : data,
    error,
    current: asked === wanted && data !== undefined && !error && !isPlaceholderData,
  };
}

export function useDryRun<Name extends Call>(
  call: Name,
  input: InputOf<Name> | undefined,
): DryRun<TopicOutcome> {
  return usePreview(call, input as object | undefined, (request) =>
    api.topics[call as Call].mutate(request as never),
  );
}
