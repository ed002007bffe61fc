import { ChevronRight } from "lucide-react";
import Link from "next/link";
import { usePathname } from "next/navigation";
import type { ReactNode } from "react";
import { topicOfPath } from "../data/paths";
import { sectionOf } from "./sections";

export function Breadcrumb(): ReactNode {
  const pathname = usePathname();
  const topic = topicOfPath(pathname);
  const title = topic ?? sectionOf(pathname)?.title ?? "Not found";
  return (
    <nav aria-label="Breadcrumb" className="flex min-w-0 flex-1 items-center gap-1.5 text-[0.9375rem]">
      {topic !== undefined && (
        <>
          <Link href="/topics" className="rounded-xs text-muted hover:text-ink">
            Topics
          </Link>
          <ChevronRight className="size-3.5 shrink-0 text-muted" />
        </>
      )}
      <h1 title={title} className="overflow-hidden text-ellipsis whitespace-pre font-semibold">
        {title}
      </h1>
    </nav>
  );
}
