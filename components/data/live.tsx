import { usePathname } from "next/navigation";
import { createContext, type ReactNode, use, useEffect, useRef, useState } from "react";
import type { Overview, TailRequest, TrafficPoint } from "@/engine/admin/types";
import type { LiveTopic } from "@/server/api/router";
import { openLiveStream } from "./live-stream";
import { topicOfPath } from "./paths";
import { loginPathBack } from "./session";
import { api, queryClient } from "./trpc";

export interface Live {
  /** The last that arrived, also while the broker is unreachable. */
  readonly overview: Overview | undefined;
  /** Of the topic whose page is open. */
  readonly topicTraffic: TrafficPoint | undefined;
  readonly unreachable: boolean;
}

/** Adds the open topic's new messages to the stream. */
export interface TailFollower {
  options(): Omit<TailRequest, "name">;
  onTopic(topic: LiveTopic): void;
}

const LiveContext = createContext<Live>({ overview: undefined, topicTraffic: undefined, unreachable: false });
const FollowContext = createContext<(follower: TailFollower | undefined) => void>(() => {});

export function LiveProvider({ children }: { children: ReactNode }): ReactNode {
  const topicName = topicOfPath(usePathname());
  const [follower, setFollower] = useState<TailFollower>();
  const [latest, setLatest] = useState<{ overview: Overview; topic: LiveTopic | null }>();
  const [unreachable, setUnreachable] = useState(false);
  const wasLost = useRef(false);

  useEffect(
    () =>
      openLiveStream({
        request: () => (topicName ? { topic: topicName, tail: follower?.options() } : {}),
        onEvent: (event) => {
          if (wasLost.current) void queryClient.invalidateQueries();
          wasLost.current = false;
          setUnreachable(false);
          setLatest(event);
          if (event.topic) follower?.onTopic(event.topic);
        },
        onLost: () => {
          wasLost.current = true;
          // A stream does not say why it was refused, and a plain call does. The page leaves if its session has ended.
          api.account.get.query().then(
            ({ capabilities }) => capabilities.includes("view") || location.replace(loginPathBack()),
            () => {},
          );
          setUnreachable(true);
        },
      }),
    [topicName, follower],
  );

  const topicTraffic = (latest?.topic?.name === topicName && latest?.topic?.traffic) || undefined;
  return (
    <FollowContext value={setFollower}>
      <LiveContext value={{ overview: latest?.overview, topicTraffic, unreachable }}>{children}</LiveContext>
    </FollowContext>
  );
}

/** Renders its component again every second. */
export function useLive(): Live {
  return use(LiveContext);
}

export function useTailFollower(follower: TailFollower | undefined): void {
  const setFollower = use(FollowContext);
  useEffect(() => {
    setFollower(follower);
    return () => setFollower(undefined);
  }, [follower, setFollower]);
}
