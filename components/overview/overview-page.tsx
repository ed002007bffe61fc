"use client";

import type { ReactNode } from "react";
import { Attention } from "./attention";
import { BusiestTopics } from "./busiest-topics";
import { NodeFigures } from "./node-figures";
import { NodeTraffic } from "./node-traffic";

/** In the order an operator asks: what is happening now, is anything wrong, and what happened before. */
export function OverviewPage(): ReactNode {
  return (
    <>
      <NodeFigures />
      <Attention />
      <NodeTraffic />
      <BusiestTopics />
    </>
  );
}
