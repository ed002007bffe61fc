import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { temporaryFolder } from "../../testing/broker";

const withNoAddresses = {
  Memory: function Memory() {
    throw new RangeError("WebAssembly.Memory(): could not allocate memory");
  },
};

test.each([
  ["a limit on address space refuses its memory", withNoAddresses],
  ["Node runs without WebAssembly", undefined],
])("a write is left to the page cache when %s", async (_, webAssembly) => {
  const fd = openSync(join(temporaryFolder(), "file"), "w");
  onTestFinished(() => closeSync(fd));
  vi.resetModules();
  const { BLOCK_BYTES, writeDirect } = await import("./direct-write");
  vi.stubGlobal("WebAssembly", webAssembly);
  onTestFinished(() => void vi.unstubAllGlobals());
  expect(await writeDirect(fd, [Buffer.alloc(BLOCK_BYTES)], 0)).toBe(0);
});
