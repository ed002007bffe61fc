import { type ReactNode, useState } from "react";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { CreateQueueDialog } from "./create-queue-dialog";
import { QueueTable } from "./queue-table";

export function TopicQueues({ topic }: { topic: string }): ReactNode {
  const [isCreating, setCreating] = useState(false);
  return (
    <Card>
      <QueueTable
        request={{ topic }}
        empty={
          <div className="flex flex-wrap items-center justify-between gap-2 px-4 py-3">
            <p className="text-muted">
              No AMQP queue reads this topic. One that is declared under its name would.
            </p>
            <Button needs="operate" onClick={() => setCreating(true)}>
              Attach a queue
            </Button>
          </div>
        }
      />
      {isCreating && <CreateQueueDialog given={{ name: topic }} onClose={() => setCreating(false)} />}
    </Card>
  );
}
