import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { MessageRef } from "@/engine/admin/types";
import { trpc } from "../data/trpc";
import { Card } from "../ui/card";
import { Loaded } from "../ui/states";
import { ViewLink } from "../ui/view-link";
import { MessageList } from "./message-list";
import { LIST_VALUE_BYTES } from "./use-scan";

/** Where a message's own link leads. */
export function LinkedMessage(place: MessageRef): ReactNode {
  const { name, partition, offset } = place;
  const query = useQuery(trpc.messages.get.queryOptions({ ...place, maxValueBytes: LIST_VALUE_BYTES }));
  return (
    <Card
      title={`Offset ${offset} of partition ${partition}`}
      actions={
        <>
          <ViewLink view={{ message: undefined, offset }} className="link">
            Browse from here
          </ViewLink>
          <ViewLink view={{ message: undefined, partition: undefined }} className="link">
            All messages
          </ViewLink>
        </>
      }
    >
      <div className="border-t">
        <Loaded query={query}>
          {(message) => <MessageList topicName={name} messages={[message]} startOpen />}
        </Loaded>
      </div>
    </Card>
  );
}
