import Link from "next/link";
import { usePathname } from "next/navigation";
import type { ReactNode } from "react";
import { type AmqpRef, DEFAULT_EXCHANGE } from "@/engine/admin/types";
import { amqpNameOfPath, amqpPath } from "../data/paths";
import { useViewState } from "../data/view-state";
import { ROW_LINK } from "../ui/data-table";

/** The queue or exchange that the page's address names. */
export function usePageRef(): AmqpRef {
  return { name: amqpNameOfPath(usePathname()) ?? "", vhost: useViewState().text("vhost") ?? "/" };
}

interface AmqpLinkProps {
  kind: "queue" | "exchange";
  to: AmqpRef & { id?: string };
  className?: string;
}

export function AmqpLink({ kind, to, className = "link" }: AmqpLinkProps): ReactNode {
  const name = to.name || DEFAULT_EXCHANGE;
  return (
    <Link href={amqpPath(kind, { ...to, name })} prefetch={false} title={name} className={className}>
      {name.trim() === "" ? JSON.stringify(name) : name}
    </Link>
  );
}

/** For a list that spans the virtual hosts. */
export function AmqpRowLink({ kind, to }: AmqpLinkProps): ReactNode {
  return (
    <>
      <AmqpLink kind={kind} to={to} className={ROW_LINK} />
      {to.vhost !== "/" && <span className="text-muted"> in {to.vhost}</span>}
    </>
  );
}
