/** Times in the browser's zone, largest unit first, so that they sort and line up. */

function pad(part: number, digits = 2): string {
  return String(part).padStart(digits, "0");
}

export function formatClock(timeMs: number): string {
  const time = new Date(timeMs);
  return `${pad(time.getHours())}:${pad(time.getMinutes())}:${pad(time.getSeconds())}`;
}

export function formatDateTime(timeMs: number): string {
  const time = new Date(timeMs);
  return `${pad(time.getFullYear(), 4)}-${pad(time.getMonth() + 1)}-${pad(time.getDate())} ${formatClock(timeMs)}`;
}

/** Producers set record timestamps: Kafka's -1 means none, and one may lie past the end of the calendar. */
export function formatTimestamp(timeMs: number): string {
  if (timeMs < 0) return "no time";
  if (Number.isNaN(new Date(timeMs).getTime())) return String(timeMs);
  return `${formatDateTime(timeMs)}.${pad(timeMs % 1000, 3)}`;
}

/** The value of an `<input type="datetime-local">`. */
export function toDateTimeInput(timeMs: number): string {
  return formatDateTime(timeMs).replace(" ", "T");
}
