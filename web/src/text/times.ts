const MINUTE = 60;
const HOUR = 3600;
const DAY = 86_400;

/** The two largest units: "42 s", "4 min 12 s", "3 h 5 min", "2 d 7 h". */
export function duration(exactSeconds: number): string {
  const seconds = Math.round(exactSeconds);
  const both = (big: number, bigName: string, small: number, smallName: string): string => {
    const rest = Math.floor((seconds % big) / small);
    return `${Math.floor(seconds / big)} ${bigName}${rest ? ` ${rest} ${smallName}` : ""}`;
  };
  if (seconds >= DAY) return both(DAY, "d", HOUR, "h");
  if (seconds >= HOUR) return both(HOUR, "h", MINUTE, "min");
  if (seconds >= MINUTE) return both(MINUTE, "min", 1, "s");
  return exactSeconds > 0 && exactSeconds < 1 ? "<1 s" : `${seconds} s`;
}

export function ago(time: string, now: string): string {
  const seconds = (Date.parse(now) - Date.parse(time)) / 1000;
  return seconds < 2 ? "just now" : `${duration(seconds).split(" ", 2).join(" ")} ago`;
}

const formatter = (options: Intl.DateTimeFormatOptions): ((time: number) => string) => {
  const format = new Intl.DateTimeFormat("en-GB", options);
  return (time) => format.format(time);
};

export const toTheSecond = formatter({ timeStyle: "medium" });
export const toTheMinute = formatter({ timeStyle: "short" });
export const dayOf = formatter({ day: "numeric", month: "short" });
const dateOf = formatter({ dateStyle: "medium" });

/** The zone of every time that these functions give, such as "Europe/Berlin". */
export const TIME_ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;

/** In the browser's time zone, with as much of the date as differs from `now`. */
export function moment(time: number, now: number): string {
  if (dateOf(time) === dateOf(now)) return toTheSecond(time);
  const sameYear = new Date(time).getFullYear() === new Date(now).getFullYear();
  return `${(sameYear ? dayOf : dateOf)(time)}, ${toTheMinute(time)}`;
}
