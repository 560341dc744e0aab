const UNITS_S: [string, number][] = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
];

/** Its two largest units: "3 h 20 min". */
export function duration(seconds: number): string {
  let left = Math.round(seconds);
  const first = UNITS_S.findIndex(([, size]) => left >= size);
  const words = (first < 0 ? [] : UNITS_S.slice(first, first + 2)).flatMap(([unit, size]) => {
    const whole = Math.floor(left / size);
    left -= whole * size;
    return whole > 0 ? [`${whole} ${unit}`] : [];
  });
  return words.join(" ") || "0 s";
}

/** In the reader's own time zone: "2026-03-01 14:05:09". */
export function localTime(at: Date): string {
  return at.toLocaleString("sv-SE");
}

export function count(number: number): string {
  return number.toLocaleString("en-US");
}

/** "1 host", "1,200 hosts" */
export function counted(number: number, noun: string): string {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** Of a name from the API: "not_reached" is "not reached". */
export function words(name: string): string {
  return name.replaceAll("_", " ");
}

export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");
}
