import Link from "next/link";
import type { ReactNode } from "react";
import { useLive } from "../data/live";
import { amqpPath, topicPath } from "../data/paths";
import { Notice } from "../ui/notice";
import { Skeleton } from "../ui/states";

export function Attention(): ReactNode {
  const { overview, unreachable } = useLive();
  if (!overview) return <Skeleton className="h-10.5 rounded-lg" />;
  return (
    <section aria-label="Needs attention" className="flex flex-col gap-2">
      {overview.alerts.length === 0 && (
        <Notice tone="good">
          {unreachable ? "Nothing needed attention when last seen." : "Nothing needs attention."}
        </Notice>
      )}
      {overview.alerts.map(({ id, severity, message, topic, queue }) => (
        <Notice
          key={id}
          tone={severity}
          action={
            id.startsWith("cluster:") ? (
              <Link href="/cluster" className="link shrink-0">
                Open cluster
              </Link>
            ) : queue ? (
              <Link href={amqpPath("queue", queue)} prefetch={false} className="link shrink-0">
                Open queue
              </Link>
            ) : (
              topic !== null && (
                <Link href={topicPath(topic, { tab: "storage" })} prefetch={false} className="link shrink-0">
                  Open topic
                </Link>
              )
            )
          }
        >
          {message}
        </Notice>
      ))}
    </section>
  );
}
