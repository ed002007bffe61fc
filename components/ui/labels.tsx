import type { ReactNode } from "react";
import type { EngineName, Protocol, TopicHealth } from "@/engine/admin/types";

/** Each engine and protocol has one colour, a variable of its own name in the style sheet. */
export function colorOf(name: EngineName | Protocol): string {
  return `var(--${name})`;
}

export function Swatch({ color }: { color: string }): ReactNode {
  return <span className="inline-block size-2 shrink-0 rounded-xs" style={{ background: color }} />;
}

export function EngineLabel({ engine }: { engine: EngineName }): ReactNode {
  return (
    <span className="inline-flex items-center gap-1.5">
      <Swatch color={colorOf(engine)} />
      {engine}
    </span>
  );
}

const DOTS = { good: "bg-good", busy: "bg-accent", warning: "bg-warning", bad: "bg-danger" };

export type Tone = keyof typeof DOTS;

export function StatusDot({ tone }: { tone: Tone }): ReactNode {
  return <span className={`size-1.5 shrink-0 rounded-full ${DOTS[tone]}`} />;
}

export function StatusLabel({
  good,
  children,
}: {
  good: boolean | "partly";
  children: ReactNode;
}): ReactNode {
  const tone = good === "partly" ? "warning" : good ? "good" : "bad";
  const style = { good: "", warning: "font-medium text-warning", bad: "font-medium text-danger" }[tone];
  return (
    <span className={`inline-flex items-center gap-1.5 ${style}`}>
      <StatusDot tone={tone} />
      {children}
    </span>
  );
}

export const HEALTH_LABELS: Readonly<Record<TopicHealth, string>> = {
  healthy: "Healthy",
  "under-replicated": "Under-replicated",
  offline: "Offline",
  damaged: "Damaged",
  failed: "Failed",
};

export function HealthLabel({ health }: { health: TopicHealth }): ReactNode {
  const good = health === "under-replicated" ? "partly" : health === "healthy";
  return <StatusLabel good={good}>{HEALTH_LABELS[health]}</StatusLabel>;
}

export function Tag({ children }: { children: ReactNode }): ReactNode {
  return (
    <span className="inline-block whitespace-nowrap rounded-sm border bg-sunken px-1.5 font-normal font-sans text-[0.6875rem] text-muted leading-4">
      {children}
    </span>
  );
}

/** A figure that is zero or unknown steps back. */
export function Dimmed({ when, children }: { when: boolean; children: ReactNode }): ReactNode {
  return <span className={when ? "text-muted" : undefined}>{children}</span>;
}
