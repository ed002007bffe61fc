import { Search } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { twMerge } from "tailwind-merge";
import { Input } from "./field";

export function SearchInput({ className, ...props }: ComponentProps<"input">): ReactNode {
  return (
    <span className={twMerge("relative flex min-w-0", className)}>
      <Search className="pointer-events-none absolute top-2.25 left-2.5 size-3.5 text-muted" />
      <Input type="search" className="pl-8" {...props} />
    </span>
  );
}
