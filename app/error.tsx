"use client";

import type { ReactNode } from "react";
import { ErrorState } from "@/components/ui/states";

export default function PageError({ error }: { error: Error }): ReactNode {
  return <ErrorState error={error} onRetry={() => location.reload()} />;
}
