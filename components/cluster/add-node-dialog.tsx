import { type ReactNode, useState } from "react";
import type { ClusterView } from "@/engine/admin/types";
import { useAccount } from "../account/account";
import { joinCommand } from "../format/commands";
import { CommandLine } from "../ui/copy";
import { Dialog } from "../ui/dialog";
import { Notice } from "../ui/notice";

export function AddNodeDialog({ cluster, onClose }: { cluster: ClusterView; onClose(): void }): ReactNode {
  const { nodes, etcd, nodeId } = cluster;
  const [id] = useState(() => Math.max(...nodes.map((node) => node.id)) + 1);
  const hasUsers = useAccount()?.hasUsers;
  const addresses = nodes.find((node) => node.id === nodeId)?.addresses;
  const peer = addresses?.peer ?? addresses?.kafka ?? "";
  const local = /^(127\.|localhost:|\[::1\])/.test(peer);
  const place = etcd ?? { endpoints: ["http://127.0.0.1:2379"] };
  return (
    <Dialog title="Add a node" onClose={onClose}>
      <div className="flex flex-col gap-3 p-5">
        {!etcd && (
          <>
            <p>
              A cluster needs etcd. First stop this node, and start it again on the same data folder with this
              added. It keeps its topics.
            </p>
            <CommandLine command={`BRAIDMQ_CLUSTER_SECRET=SECRET braidmq serve --etcd ${place.endpoints}`} />
          </>
        )}
        <p>
          {local ? "Run this on the same machine" : "Run this on the new machine, with its name for HOST"},
          and put the cluster's secret in place of SECRET. Add the settings for TLS and for etcd’s login as on
          the other nodes.
        </p>
        <CommandLine command={joinCommand(id, place, local, hasUsers)} />
        {nodes.some((node) => node.id === id) ? (
          <Notice tone="good">
            Node {id} has joined. “Spread replicas” gives it its share of what exists.
          </Notice>
        ) : (
          <Notice tone="info">
            Topics with automatic replicas grow to three copies by themselves. Past three nodes, “Spread
            replicas” gives the new one its share.
          </Notice>
        )}
      </div>
    </Dialog>
  );
}
