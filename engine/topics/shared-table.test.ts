import { describe, expect, test } from "vitest";
import { openTestBroker, restart } from "../testing/broker";
import { change, openTable, TABLE_NAME } from "./shared/testing/tables";

describe("a shared table on a single node", () => {
  test("is current and empty, and stores nothing, until it is written", async () => {
    const broker = await openTestBroker();
    const { table } = openTable(broker);
    expect(table.isCurrent).toBe(true);
    await table.whenCurrent();
    expect(table.get("a")).toBeUndefined();
    expect(broker.topics.find(TABLE_NAME, "internal")).toBeUndefined();
  });

  test("applies each change before its write resolves, and only the latest values after a restart", async () => {
    const broker = await openTestBroker();
    const { table, applied } = openTable(broker);
    await table.write([change("a", "1"), change("größe", "ü")]);
    await table.write([change("a", "2"), change("empty", "")]);
    await table.write([change("größe", null), change("never", null)]);
    expect(applied).toEqual(["a=1", "größe=ü", "a=2", "empty=", "größe=null"]);
    const bytes = Buffer.from(Array.from({ length: 256 }, (_, at) => at));
    await table.write([["bytes", bytes]]);
    await table.close();

    const again = openTable(await restart(broker));
    expect(again.table.isCurrent).toBe(false);
    await again.table.whenCurrent();
    expect(again.applied).toEqual(["a=2", "empty=", `bytes=${bytes}`]);
    expect(again.table.get("bytes")).toEqual(bytes);
  });

  test("makes a write only if all that it expects holds, counting the writes before it", async () => {
    const { table, seen } = openTable(await openTestBroker());
    const outcomes = await Promise.all([
      table.write([change("lock", "first")], [change("lock", null)]),
      table.write([change("lock", "second"), change("other", "x")], [change("lock", null)]),
      table.write([change("a", "1")], [change("lock", "first"), change("other", null)]),
      table.write([change("b", "1")], [change("lock", "first"), change("a", "")]),
    ]);
    expect(outcomes).toEqual([true, false, true, false]);
    expect(Object.fromEntries(seen)).toEqual({ lock: "first", a: "1" });
  });

  test("judges a write that comes before the table has loaded by what is stored", async () => {
    const broker = await openTestBroker();
    const first = openTable(broker);
    await first.table.write([change("lock", "old")]);
    await first.table.close();
    const { table } = openTable(await restart(broker));
    expect(await table.write([change("lock", "new")], [change("lock", null)])).toBe(false);
    expect(String(table.get("lock"))).toBe("old");
  });

  test("takes tens of thousands of writes at once, in order", async () => {
    const { table, seen } = openTable(await openTestBroker());
    const writes = Array.from({ length: 20_000 }, (_, at) =>
      table.write(
        [change("count", `${at + 1}`), change(`k${at}`, "v")],
        [change("count", at ? `${at}` : null)],
      ),
    );
    expect(await Promise.all(writes)).not.toContain(false);
    expect(seen.size).toBe(20_001);
  });

  test("refuses a write that is too large, and any after it has closed", async () => {
    const { table } = openTable(await openTestBroker());
    const huge = table.write([["a", Buffer.alloc(33 * 1024 * 1024)]]);
    await expect(huge).rejects.toMatchObject({ code: "MESSAGE_TOO_LARGE" });
    expect(await table.write([change("a", "1")])).toBe(true);
    await table.close();
    await expect(table.write([change("a", "2")])).rejects.toMatchObject({ code: "SHUTTING_DOWN" });
  });
});
