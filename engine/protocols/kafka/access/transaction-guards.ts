import { ERROR, Refusal } from "../errors";
import type { TRANSACTION_APIS } from "../transactions/wire";
import type { Rights } from "./rights";
import { byPartition, type Guards, refuseTopic, refuseTopics, sift, visible, visibleTopics } from "./sift";

const NOT_ATTEMPTED = new Refusal(ERROR.OPERATION_NOT_ATTEMPTED, "Another partition was refused");

const refusalOfId = (rights: Rights, id: string | null): Refusal | undefined =>
  id === null ? undefined : rights.refusalOf("write", "transaction", id);

export const TRANSACTION_GUARDS: Guards<keyof typeof TRANSACTION_APIS | "InitProducerId"> = {
  InitProducerId: async (request, { rights }, handle) =>
    refusalOfId(rights, request.transactionalId) ?? handle(request),
  EndTxn: async (request, { rights }, handle) =>
    refusalOfId(rights, request.transactionalId) ?? handle(request),
  DescribeProducers: (request, { rights }, handle) => byPartition("read", request, rights, handle),

  AddOffsetsToTxn: async (request, { rights }, handle) =>
    refusalOfId(rights, request.transactionalId) ??
    rights.refusalOf("read", "group", request.groupId) ??
    handle(request),

  async AddPartitionsToTxn(request, { rights }, handle) {
    const refusal = refusalOfId(rights, request.transactionalId);
    if (refusal) return refuseTopics(request.topics, refusal);
    const { allowed, refused } = await sift(request.topics, ({ name }) =>
      rights.refusalOf("write", "topic", name),
    );
    if (refused.length === 0) return handle(request);
    return {
      topics: [
        ...refused.map((each) => refuseTopic(...each)),
        ...refuseTopics(allowed, NOT_ATTEMPTED).topics,
      ],
    };
  },

  async TxnOffsetCommit(request, { rights }, handle) {
    const refusal =
      refusalOfId(rights, request.transactionalId) ?? rights.refusalOf("read", "group", request.groupId);
    return refusal ? refuseTopics(request.topics, refusal) : byPartition("read", request, rights, handle);
  },

  async WriteTxnMarkers(request, { rights }, handle) {
    const markers = [];
    for (const marker of request.markers) {
      const write = async (allowed: typeof marker) =>
        (await handle({ markers: [allowed] })).markers?.[0] ?? {};
      markers.push(await byPartition("manage", marker, rights, write));
    }
    return { markers };
  },

  async ListTransactions(request, { rights }, handle) {
    const response = await handle(request);
    const transactions = await visible(
      response.transactions,
      rights,
      "transaction",
      (each) => each.transactionalId,
    );
    return { ...response, transactions };
  },

  async DescribeTransactions({ transactionalIds }, { rights }, handle) {
    const { allowed, refused } = await sift(transactionalIds, (id) =>
      rights.refusalOf("describe", "transaction", id),
    );
    const { transactions = [] } = await handle({ transactionalIds: allowed });
    const narrowed = transactions.map(async (each) => ({
      ...each,
      topics: await visibleTopics(each.topics, rights),
    }));
    const others = refused.map(([transactionalId, refusal]) => ({ transactionalId, ...refusal }));
    return { transactions: [...(await Promise.all(narrowed)), ...others] };
  },
};
