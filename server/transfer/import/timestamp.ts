import { MAX_TIMESTAMP } from "../../../engine/records/record";
import { BadRow, lineError, quote, type Reading } from "./row";

type CalendarDay = [year: number, month: number, day: number];

const MONTHS = "january february march april may june july august september october november december".split(
  " ",
);
const MAX_DATE_CHARACTERS = 64;

const EPOCH = /^-?\d+(?:\.\d+)?$/;
const EXPONENT = /^\d(?:[.,](\d+))?e\+?(\d+)$/i;
const AS_EXPORTED = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/;
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? /;
const TIME =
  /(?:t|,? )(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(am|pm)? ?(z|utc|gmt)?(?:([+-])(\d\d)(?::?(\d\d))?)?$/;
const YEAR_FIRST = /^(\d{4})([-/.])(\d\d?)\2(\d\d?)$/;
const YEAR_LAST = /^(\d\d?)([-/.])(\d\d?)\2(\d{4})$/;
const DAY_THEN_NAME = /^(?<day>\d\d?)\.?[ -](?<name>[a-z]{3,})\.?,?[ -](?<year>\d{4})$/;
const NAME_THEN_DAY = /^(?<name>[a-z]{3,})\.? (?<day>\d\d?),? (?<year>\d{4})$/;

function refuse(text: string, problem: string): never {
  throw new BadRow(`the timestamp ${quote(text)} ${problem}. Write it like 2024-03-25T14:30:00Z.`);
}

/** An undecided date is valid either way, and a later row may settle the order before any is published. */
function isDayFirst(text: string, first: number, second: number, line: number, reading: Reading): boolean {
  if (!reading.dateOrder && text.includes(".")) return true;
  if (first > 12 || second > 12) {
    const order = first > 12 ? "dmy" : "mdy";
    reading.dateOrder ??= order;
    if (order !== reading.dateOrder) refuse(text, `does not fit the file's date order, ${reading.dateOrder}`);
  } else if (!reading.dateOrder && first !== second) {
    reading.undecidedDate ??= { text, line };
  }
  return reading.dateOrder === "dmy";
}

/** For when the whole file has been read. */
export function checkDatesDecided({ dateOrder, undecidedDate }: Reading): void {
  if (dateOrder || !undecidedDate) return;
  const problem = `the date ${quote(undecidedDate.text)} could have the day or the month first.`;
  throw lineError(
    undecidedDate.line,
    `${problem} Give dateOrder=dmy or dateOrder=mdy, or write it like 2024-03-25.`,
  );
}

function calendarDay(date: string, line: number, reading: Reading): CalendarDay | undefined {
  const yearFirst = YEAR_FIRST.exec(date);
  if (yearFirst) return [Number(yearFirst[1]), Number(yearFirst[3]), Number(yearFirst[4])];

  const yearLast = YEAR_LAST.exec(date);
  if (yearLast) {
    const [first, second, year] = [Number(yearLast[1]), Number(yearLast[3]), Number(yearLast[4])];
    return isDayFirst(date, first, second, line, reading) ? [year, second, first] : [year, first, second];
  }

  const { name, day, year } = (DAY_THEN_NAME.exec(date) ?? NAME_THEN_DAY.exec(date))?.groups ?? {};
  if (name === undefined) return undefined;
  return [Number(year), MONTHS.findIndex((month) => month.startsWith(name)) + 1, Number(day)];
}

/** Undefined for a day such as 30 February, which `Date` would roll over. */
function startOfDay([year, month, day]: CalendarDay): number | undefined {
  const date = new Date(Date.UTC(year, month - 1, day));
  return date.getUTCMonth() === month - 1 && date.getUTCFullYear() === year ? date.getTime() : undefined;
}

/** Milliseconds from the start of the day in UTC. */
function timeOfDay(time: RegExpExecArray): number | undefined {
  const [, hours, minutes, seconds = 0, fraction = "", half, , sign, zoneHours = 0, zoneMinutes = 0] = time;
  if (Number(minutes) > 59 || +seconds > 59 || Number(hours) > (half ? 12 : 23)) return undefined;
  if (+zoneHours > 23 || +zoneMinutes > 59) return undefined;
  const hour = half ? (Number(hours) % 12) + (half === "pm" ? 12 : 0) : Number(hours);
  const zone = (sign === "-" ? -1 : 1) * (+zoneHours * 60 + +zoneMinutes);
  return ((hour * 60 + Number(minutes) - zone) * 60 + +seconds) * 1000 + +fraction.slice(0, 3).padEnd(3, "0");
}

function parseDate(text: string, line: number, reading: Reading): number {
  if (AS_EXPORTED.test(text)) {
    const date = new Date(text);
    // `Date` rolls 30 February and the hour 24 over, and those are refused below.
    if (date.getUTCDate() === Number(text.slice(8, 10))) return date.getTime();
  }
  const spelling = text.toLowerCase().replace(/\s+/g, " ").replace(WEEKDAY, "");
  const time = TIME.exec(spelling);
  const day = calendarDay(spelling.slice(0, time?.index), line, reading);
  if (!day) refuse(text, "is neither a date with a four-digit year nor epoch milliseconds");
  const [start, sinceStart] = [startOfDay(day), time ? timeOfDay(time) : 0];
  if (start === undefined || sinceStart === undefined) refuse(text, "is not on the calendar or the clock");
  if (!time?.[6] && !time?.[7]) reading.assumedUtc = true;
  return start + sinceStart;
}

/** -1 is Kafka's mark for a record with no timestamp. */
export function checkEpochMs(timestamp: number): number {
  if (!Number.isSafeInteger(timestamp)) refuse(String(timestamp), "is not a whole number of milliseconds");
  if (timestamp > MAX_TIMESTAMP) refuse(String(timestamp), "is too large for epoch milliseconds");
  if (timestamp < -1) refuse(String(timestamp), "is before 1970");
  return timestamp;
}

/** Reads the same in every time zone and locale, and refuses what has two readings. */
export function parseTimestamp(text: string, line: number, reading: Reading): number {
  if (text.length > MAX_DATE_CHARACTERS) refuse(text, "is too long for a date");
  if (EPOCH.test(text)) {
    const number = Number(text);
    if (number >= 1e4 && number < 1e11) {
      refuse(text, "is too small for epoch milliseconds, and may count seconds or a spreadsheet's days");
    }
    return checkEpochMs(number);
  }
  const exponent = EXPONENT.exec(text);
  if (!exponent) return checkEpochMs(parseDate(text, line, reading));
  if ((exponent[1]?.length ?? 0) < Number(exponent[2])) refuse(text, "has been rounded, as spreadsheets do");
  return parseTimestamp(String(checkEpochMs(Number(text.replace(",", ".")))), line, reading);
}
