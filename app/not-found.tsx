import { Compass } from "lucide-react";
import Link from "next/link";
import type { ReactNode } from "react";
import { EmptyState } from "@/components/ui/states";

export default function NotFound(): ReactNode {
  return (
    <EmptyState icon={Compass} title="There is no page at this address">
      <Link href="/" className="link">
        Go to the overview
      </Link>
    </EmptyState>
  );
}
