import which from "which";

// The shell has no windows to draw, and takes little more than half the CPU time.
const PROGRAMS = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];

export function findChromium(): string {
  const path = PROGRAMS.map((program) => which.sync(program, { nothrow: true })).find(Boolean);
  if (!path) throw new Error("Chromium is not on PATH. `npm test` says how to get it.");
  return path;
}
