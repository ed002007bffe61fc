import type { ReactNode } from "react";

interface MeterProps {
  label: string;
  value: number;
  max: number;
  color?: string;
}

export function Meter({ label, value, max, color = "var(--accent)" }: MeterProps): ReactNode {
  const percent = max > 0 ? Math.min(100, (value / max) * 100) : 0;
  return (
    <div
      role="progressbar"
      aria-label={label}
      aria-valuenow={Math.round(percent)}
      className="h-1.5 w-full overflow-clip rounded-full bg-line"
    >
      <div
        className="h-full rounded-full"
        style={{ width: `${percent}%`, minWidth: value > 0 ? 3 : 0, background: color }}
      />
    </div>
  );
}
