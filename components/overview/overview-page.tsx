"use client";

import type { ReactNode } from "react";
import { useLive } from "../data/live";
import { NoTopics } from "../topics/first-message";
import { Card } from "../ui/card";
import { Attention } from "./attention";
import { BusiestTopics } from "./busiest-topics";
import { NodeFigures } from "./node-figures";
import { NodeTraffic } from "./node-traffic";

/** In the order an operator asks: what is happening now, is anything wrong, and what happened before. */
export function OverviewPage(): ReactNode {
  const isNew = useLive().overview?.topics === 0;
  return (
    <>
      <NodeFigures />
      <Attention />
      {isNew && (
        <Card>
          <NoTopics />
        </Card>
      )}
      <NodeTraffic />
      {!isNew && <BusiestTopics />}
    </>
  );
}
