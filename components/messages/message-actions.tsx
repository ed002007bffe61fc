import { Link as LinkIcon, Pencil } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "../ui/button";
import { CopyButton } from "../ui/copy";
import { ViewLink } from "../ui/view-link";

interface MessageActionsProps {
  partition: number;
  offset: number;
  /** Of the message's own page. */
  path: string;
}

export function MessageActions({ partition, offset, path }: MessageActionsProps): ReactNode {
  return (
    <div className="flex flex-wrap gap-2">
      <Button size="small" asChild>
        <ViewLink view={{ resend: `${partition}:${offset}` }}>
          <Pencil />
          Edit and resend
        </ViewLink>
      </Button>
      <CopyButton label="Copy link" icon={LinkIcon} text={location.origin + path} />
    </div>
  );
}
