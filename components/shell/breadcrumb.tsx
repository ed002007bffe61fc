import { ChevronRight } from "lucide-react";
import Link from "next/link";
import { usePathname } from "next/navigation";
import type { ReactNode } from "react";
import { amqpNameOfPath, groupOfPath, sessionOfPath, topicOfPath } from "../data/paths";
import { sectionOf } from "./sections";

export function Breadcrumb(): ReactNode {
  const pathname = usePathname();
  const name =
    topicOfPath(pathname) ?? groupOfPath(pathname) ?? sessionOfPath(pathname) ?? amqpNameOfPath(pathname);
  const section = sectionOf(pathname);
  const title = name ?? section?.title ?? "Not found";
  return (
    <nav aria-label="Breadcrumb" className="flex min-w-0 flex-1 items-center gap-1.5 text-[0.9375rem]">
      {section && name !== undefined && (
        <>
          <Link href={section.path} className="rounded-xs text-muted hover:text-ink max-sm:hidden">
            {section.title}
          </Link>
          <ChevronRight className="size-3.5 shrink-0 text-muted max-sm:hidden" />
        </>
      )}
      <h1 title={title} className="overflow-hidden text-ellipsis whitespace-pre font-semibold">
        {title}
      </h1>
    </nav>
  );
}
