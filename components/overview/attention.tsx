import Link from "next/link";
import type { ReactNode } from "react";
import type { Alert } from "@/engine/admin/types";
import { useLive } from "../data/live";
import { amqpPath, groupPath, topicPath, withQuery } from "../data/paths";
import { Notice } from "../ui/notice";
import { Skeleton } from "../ui/states";

/** In a cluster, a node's own alerts start with its id. */
const kindOf = ({ id }: Alert): string => id.replace(/^node:\d+:/, "");
const isOfDisk = (alert: Alert): boolean => kindOf(alert).startsWith("disk-");

/** Where to go to act on it. */
function linkOf(alert: Alert): [label: string, href: string] | undefined {
  const { topic, queue, group } = alert;
  const kind = kindOf(alert);
  if (kind.startsWith("cluster:")) return ["Open cluster", "/cluster"];
  if (kind.startsWith("mirror:")) return ["Open mirror", "/mirror"];
  if (isOfDisk(alert)) return ["See what fills it", "/disk"];
  if (kind === "lag:groups") return ["Open groups", "/consumers"];
  if (kind === "lag:queues") return ["Open queues", "/queues"];
  if (group !== undefined) return ["Open group", withQuery(groupPath(group), { tab: "members" })];
  if (queue) return ["Open queue", amqpPath("queue", queue, kind.startsWith("lag:") ? { tab: "lag" } : {})];
  return topic === null ? undefined : ["Open topic", topicPath(topic, { tab: "storage" })];
}

function AlertNotice({ alert, link }: { alert: Alert; link?: ReturnType<typeof linkOf> }): ReactNode {
  const action = link && (
    <Link href={link[1]} prefetch={false} className="link shrink-0">
      {link[0]}
    </Link>
  );
  return (
    <Notice tone={alert.severity} action={action}>
      {alert.message}
    </Notice>
  );
}

export function DiskAlerts(): ReactNode {
  return useLive()
    .overview?.alerts.filter(isOfDisk)
    .map((alert) => <AlertNotice key={alert.id} alert={alert} />);
}

/** The mirror's page has a card for the files that are arriving. */
export function MirrorAlerts(): ReactNode {
  return useLive()
    .overview?.alerts.filter((alert) => /^mirror:(?!arriving)/.test(kindOf(alert)))
    .map((alert) => <AlertNotice key={alert.id} alert={alert} />);
}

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
      {overview.alerts.map((alert) => (
        <AlertNotice key={alert.id} alert={alert} link={linkOf(alert)} />
      ))}
    </section>
  );
}
