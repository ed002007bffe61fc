import type { ReactNode } from "react";

const WIDTH = 88;
const HEIGHT = 22;

/** Plain SVG, since a list draws fifty of them. The scale starts at zero, so a steady rate looks steady. */
export function Sparkline({ values }: { values: readonly number[] }): ReactNode {
  const peak = Math.max(0, ...values);
  const drawn = peak > 0 && values.length > 1 ? values : [0, 0];
  const points = drawn
    .map(
      (value, index) =>
        `${(index / (drawn.length - 1)) * WIDTH},${HEIGHT - 1 - (value / (peak || 1)) * (HEIGHT - 3)}`,
    )
    .join(" ");
  return (
    <svg aria-hidden width={WIDTH} height={HEIGHT} className={peak > 0 ? "text-accent" : "text-line-strong"}>
      <polygon points={`0,${HEIGHT} ${points} ${WIDTH},${HEIGHT}`} fill="currentColor" opacity={0.1} />
      <polyline points={points} fill="none" stroke="currentColor" strokeWidth={1.25} strokeLinejoin="round" />
    </svg>
  );
}
