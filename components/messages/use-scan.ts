import { useEffect, useState } from "react";
import type { MessageQuery } from "@/engine/admin/types";
import type { RequestError } from "../data/errors";
import { api } from "../data/trpc";
import { addPage, NOT_STARTED, type ScanState } from "./scan-state";

const MESSAGES_PER_STEP = 50;

/** A list carries this much of each value. An opened message asks for more. */
export const LIST_VALUE_BYTES = 2048;

export interface Scan extends ScanState {
  readonly running: boolean;
  /** It paused before it had a step's worth of messages. */
  readonly interrupted: boolean;
  readonly error: RequestError | null;
  stop(): void;
  /** Goes on from where it paused, whatever paused it. */
  resume(): void;
}

/** Follows cursors until it has a step's worth of messages. Mount it anew for another request. */
export function useScan(initialRequest: Omit<MessageQuery, "limit">): Scan {
  const [request] = useState(initialRequest);
  const [state, setState] = useState(NOT_STARTED);
  const [wanted, setWanted] = useState(MESSAGES_PER_STEP);
  const [pause, setPause] = useState<{ error: RequestError | null }>();
  const running = !pause && state.cursor !== null && state.messages.length < wanted;

  useEffect(() => {
    if (!running) return;
    const controller = new AbortController();
    const { signal } = controller;
    const limit = wanted - state.messages.length;
    api.messages.read
      .query(
        { ...request, limit, cursor: state.cursor ?? undefined, maxValueBytes: LIST_VALUE_BYTES },
        { signal },
      )
      .then(
        (page) => signal.aborted || setState(addPage(state, page)),
        (error: RequestError) => signal.aborted || setPause({ error }),
      );
    return () => controller.abort();
  }, [request, running, state, wanted]);

  return {
    ...state,
    running,
    interrupted: pause !== undefined,
    error: pause?.error ?? null,
    stop: () => setPause({ error: null }),
    resume: () => {
      setPause(undefined);
      setWanted(state.messages.length + MESSAGES_PER_STEP);
    },
  };
}
