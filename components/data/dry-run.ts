import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { useDebounce } from "use-debounce";
import type { TopicOutcome } from "@/engine/admin/types";
import type { ApiCall } from "./api-call";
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

interface PreviewedCall<Outcome> extends DryRun<Outcome> {
  /** From `send` on, so that the dialog does not preview what it has just done. */
  readonly isBusy: boolean;
  send(): void;
}

/** A call's dry run, and the way to make it. The dry run is made again when `previewKey` changes. */
export function useCall<Outcome>(
  call: ApiCall<Outcome> | undefined,
  onDone: () => void,
  previewKey: string | number = "",
): PreviewedCall<Outcome> {
  const run = useMutation({ mutationFn: (real: ApiCall<Outcome>) => real.send(), onSuccess: onDone });
  const preview = usePreview(`${call?.procedure} ${previewKey}`, call?.input, (input) =>
    (call as ApiCall<Outcome>).send(input),
  );
  const isBusy = run.isPending || run.isSuccess;
  const error = isBusy ? null : (run.error ?? preview.error);
  return { ...preview, error, isBusy, send: () => call && run.mutate(call) };
}

export function useDryRun<Name extends Call>(
  call: Name,
  input: InputOf<Name> | undefined,
): DryRun<TopicOutcome> {
  return usePreview(call, input as object | undefined, (request) =>
    api.topics[call as Call].mutate(request as never),
  );
}
