import { CircleAlert, CircleCheck, Info, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { twMerge } from "tailwind-merge";

const TONES = {
  good: { Icon: CircleCheck, style: "bg-surface [&>svg]:text-good" },
  info: { Icon: Info, style: "border-accent/25 bg-accent/5 [&>svg]:text-accent" },
  warning: { Icon: TriangleAlert, style: "border-amber-500/35 bg-amber-400/10 [&>svg]:text-warning" },
  critical: { Icon: CircleAlert, style: "border-danger/30 bg-danger/8 [&>svg]:text-danger" },
};

interface NoticeProps {
  tone: keyof typeof TONES;
  action?: ReactNode;
  className?: string;
  children: ReactNode;
}

export function Notice({ tone, action, className, children }: NoticeProps): ReactNode {
  const { Icon, style } = TONES[tone];
  return (
    <div
      role={tone === "critical" ? "alert" : "status"}
      className={twMerge("flex gap-2.5 rounded-lg border px-4 py-2.5 font-sans text-sm", style, className)}
    >
      <Icon className="mt-0.5 size-4 shrink-0" />
      <div className="wrap-anywhere min-w-0 flex-1 whitespace-pre-line">{children}</div>
      {action}
    </div>
  );
}

export function Cautions({ warnings = [] }: { warnings: readonly string[] | undefined }): ReactNode {
  return warnings.map((warning) => (
    <Notice key={warning} tone="warning">
      {warning}
    </Notice>
  ));
}
