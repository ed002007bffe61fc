/** Offset commits of groups with no members, as a consumer with assigned partitions sends them. */
import { APIS } from "../../../engine/protocols/kafka/wire/apis";
import { writeInt64 } from "../../../engine/records/batch-header";
import { clientCodec } from "../../../server/demo/kafka-client";
import type { Scope } from "../../harness/scope";
import type { Load, Sender } from "../senders";
import { KafkaAdmin } from "./admin";
import { isAccepted, requireNoError } from "./codecs";

const OFFSET_COMMIT = clientCodec(APIS.OffsetCommit, 7);
/** The first version that takes many groups. */
const OFFSET_FETCH = clientCodec(APIS.OffsetFetch, 8);
const GROUPS_PER_FETCH = 1000;
/** Both messages end with their partitions: int32 index, int64 offset, int32 leader epoch and empty metadata. */
const OFFERED_BYTES = 18;
/** int32 index, int16 error. */
const ANSWERED_BYTES = 6;

interface Group {
  readonly groupId: string;
  readonly request: Buffer;
  /** As last sent, the same for each partition. */
  offset: number;
}

/** Groups that each commit the first `partitionCount` partitions of one topic, one offset further each time. */
export class CommittingGroups {
  readonly #groups: Group[];

  constructor(
    private readonly port: number,
    groupIds: readonly string[],
    private readonly topic: string,
    private readonly partitionCount: number,
  ) {
    const partitions = Array.from({ length: partitionCount }, (_, index) => ({ index, metadata: "" }));
    const topics = [{ name: topic, partitions }];
    this.#groups = groupIds.map((groupId) => ({
      groupId,
      request: OFFSET_COMMIT.write({ groupId, topics }),
      offset: 0,
    }));
  }

  /** Each connection has groups of its own, which it takes in turn, and one request in flight. */
  load(connections: number): Load {
    const sender = (connection: number): Sender =>
      this.#senderFor(this.#groups.filter((_, at) => at % connections === connection));
    return { port: this.port, connections, inFlight: 1, sender };
  }

  /** Waits until the coordinator of every group has loaded. */
  async untilServed(scope: Scope): Promise<void> {
    await new KafkaAdmin(scope, this.port).untilCoordinating("group");
    await scope.until(async () => (await this.#fetchOffsets(scope)).size === this.#groups.length);
  }

  /** Throws unless the broker holds the last offsets that each group sent. */
  async verify(scope: Scope): Promise<void> {
    const stored = await this.#fetchOffsets(scope);
    for (const { groupId, offset } of this.#groups) {
      const found = stored.get(groupId)?.join();
      const expected = Array(this.partitionCount)
        .fill(offset || -1)
        .join();
      if (found !== expected)
        throw new Error(`${groupId} has the offsets ${found}, and committed ${expected}`);
    }
  }

  #senderFor(groups: readonly Group[]): Sender {
    const { partitionCount } = this;
    let turn = 0;
    return {
      valueBytes: 0,
      // A group's request is patched in place only after it was answered.
      next() {
        const group = groups[turn++ % groups.length];
        if (!group) return undefined;
        const { request } = group;
        group.offset++;
        for (let left = partitionCount; left > 0; left--) {
          writeInt64(request, request.length - left * OFFERED_BYTES + 4, group.offset);
        }
        return request;
      },
      acknowledged(bytes, _start, end) {
        for (let left = partitionCount; left > 0; left--) {
          requireNoError("OffsetCommit", bytes.readInt16BE(end - left * ANSWERED_BYTES + 4));
        }
        return 1;
      },
    };
  }

  /** Leaves out a group whose coordinator is not ready. */
  async #fetchOffsets(scope: Scope): Promise<Map<string, number[]>> {
    const topics = [{ name: this.topic, partitions: [...Array(this.partitionCount).keys()] }];
    const stored = new Map<string, number[]>();
    for (let at = 0; at < this.#groups.length; at += GROUPS_PER_FETCH) {
      const groups = this.#groups
        .slice(at, at + GROUPS_PER_FETCH)
        .map(({ groupId }) => ({ groupId, topics }));
      const response = await new KafkaAdmin(scope, this.port).call(OFFSET_FETCH, { groups });
      for (const group of response.groups) {
        if (!isAccepted("OffsetFetch", group.errorCode)) continue;
        stored.set(group.groupId, group.topics[0]?.partitions.map(({ offset }) => offset) ?? []);
      }
    }
    return stored;
  }
}
