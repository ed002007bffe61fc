import type { LiveEvent } from "@/server/api/router";
import { api } from "./trpc";

const RECONNECT_MS = 1000;

interface LiveListener {
  /** Asked at each connection, so that a tail goes on from its latest cursor. */
  request(): Parameters<typeof api.live.subscribe>[0];
  onEvent(event: LiveEvent): void;
  onLost(): void;
}

/**
 * Holds the tab's one stream open until the returned function is called. A hidden tab lets go of it: a browser
 * allows six connections to an origin, so six tabs that each held one would stall every request.
 */
export function openLiveStream(listener: LiveListener): () => void {
  let subscription: { unsubscribe(): void } | undefined;
  let retry: ReturnType<typeof setTimeout> | undefined;

  function disconnect(): void {
    clearTimeout(retry);
    subscription?.unsubscribe();
    subscription = undefined;
  }

  function lose(): void {
    disconnect();
    listener.onLost();
    retry = setTimeout(connect, RECONNECT_MS);
  }

  function connect(): void {
    disconnect();
    if (document.hidden) return;
    let started = false;
    subscription = api.live.subscribe(listener.request(), {
      onStarted: () => {
        started = true;
      },
      onData: listener.onEvent,
      onError: lose,
      // The link would reconnect by itself, but with the cursor that it began with.
      onConnectionStateChange: ({ state, error }) => {
        if (state === "connecting" && (started || error)) lose();
      },
    });
  }

  connect();
  document.addEventListener("visibilitychange", connect);
  return () => {
    document.removeEventListener("visibilitychange", connect);
    disconnect();
  };
}
