"use client";

import { Inbox } from "lucide-react";
import Link from "next/link";
import { type ReactNode, useState } from "react";
import { ListToolbar } from "../amqp/list-toolbar";
import { useViewState } from "../data/view-state";
import { amqpPublishCommand } from "../format/commands";
import { Card } from "../ui/card";
import { ClientCommand } from "../ui/client-command";
import { EmptyState, NotFound } from "../ui/states";
import { CreateQueueDialog } from "./create-queue-dialog";
import { QueueTable } from "./queue-table";

function NoQueues(): ReactNode {
  return (
    <EmptyState icon={Inbox} title="No queues yet" description="An AMQP client makes one by declaring it:">
      <ClientCommand of={(node) => amqpPublishCommand(node, { name: "jobs", declares: true })} />
      <Link href="/vhosts?dialog=import" className="link">
        Or import RabbitMQ's definitions
      </Link>
    </EmptyState>
  );
}

export function QueuesPage(): ReactNode {
  const view = useViewState();
  const [search, vhost, cursor] = ["search", "vhost", "cursor"].map(view.text);
  const [isCreating, setCreating] = useState(false);
  return (
    <>
      <ListToolbar noun="queue" onCreate={() => setCreating(true)} />
      <Card>
        <QueueTable
          request={{ search, vhost, cursor }}
          empty={
            search || vhost ? (
              <NotFound title="No queue matches" list={["/queues", "queues"]} />
            ) : (
              <NoQueues />
            )
          }
        />
      </Card>
      {isCreating && <CreateQueueDialog given={{ vhost }} onClose={() => setCreating(false)} />}
    </>
  );
}
