// Dates, times and figures as the page writes them.

const DATE = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });
const DAY_AND_MONTH = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });
const DAY_MILLISECONDS = 24 * 60 * 60 * 1000;

// A day is counted from 1970. A call without a date has NaN, which lies in no week.
const dayOf = isoDate => Date.parse(isoDate) / DAY_MILLISECONDS;
const dateText = day => (Number.isNaN(day) ? "no date" : DATE.format(day * DAY_MILLISECONDS));
const shortDateText = day => DAY_AND_MONTH.format(day * DAY_MILLISECONDS);

// Cut, and not rounded: a figure that reads 0.50 is an alarm.
const distressText = distress => (Math.floor(100 * distress + 1e-6) / 100).toFixed(2);

function clock(seconds) {
  const minutes = Math.floor(seconds / 60);
  const rest = Math.floor(seconds % 60);
  return `${minutes}:${String(rest).padStart(2, "0")}`;
}

function signed(change) {
  const size = Math.abs(change).toFixed(2);
  if (Number(size) === 0) return size;
  return change < 0 ? `−${size}` : `+${size}`;
}

function changeText(call) {
  return call.change === null ? "No earlier call to compare" : `Change\u00A0${signed(call.change)}`;
}

function surenessText(sureness) {
  if (sureness >= 0.7) return "fairly sure";
  return sureness >= 0.4 ? "less sure" : "unsure";
}

function modelText(call) {
  return call.model ? `Figure by the model ${call.model}` : "Figure by the model of an earlier release";
}

function unscoredText(call) {
  const seconds = Math.round(call.unscored_seconds ?? 0);
  return seconds ? `${seconds} s that may be the client's went unscored` : "";
}

const joined = (...parts) => parts.filter(Boolean).join(" · ");
