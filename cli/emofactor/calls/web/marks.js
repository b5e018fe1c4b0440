// The marks on moments: those that the run has taken, and over them those in this browser.
// A mark has recording, channel, start, end, mark, emotion and distress. A withdrawn one has the mark "".

const MARK_COLUMNS = ["path", "start", "end", "channel", "speaker", "date", "emotion", "mark", "distress", "recording"];
const { right: RIGHT, falseAlarm: FALSE_ALARM, notTheClient: NOT_THE_CLIENT } = data.markNames;

const keyOf = mark => [mark.recording, mark.start, mark.end].join(" ");
const takenMarks = Object.fromEntries(data.marks.map(mark => [keyOf(mark), mark]));
const takenValue = mark => takenMarks[keyOf(mark)]?.mark ?? "";
const allMarks = () => Object.values({ ...takenMarks, ...answers });

const callsByRecording = Map.groupBy(
  clients.flatMap(client => client.calls.map(call => ({ client, call }))),
  ({ call }) => call.recording,
);

// Two clients may share a recording, each on a channel. A mark remembers it, since one of them may be forgotten.
function isShared(recording) {
  const calls = callsByRecording.get(recording) ?? [];
  return new Set(calls.map(({ client }) => client)).size > 1;
}

function isInCall(mark, call) {
  if (mark.recording !== call.recording) return false;
  return mark.channel === call.channel || !(mark.isShared || isShared(call.recording));
}

function ownerOf(mark) {
  return callsByRecording.get(mark.recording)?.find(({ call }) => isInCall(mark, call));
}

function marksIn(call) {
  return allMarks().filter(mark => mark.mark && isInCall(mark, call));
}

// A later run may move a moment's edges.
function isSameMoment(one, other) {
  const shared = Math.min(one.end, other.end) - Math.max(one.start, other.start);
  return shared > Math.min(one.end - one.start, other.end - other.start) / 2;
}

function markOn(call, moment) {
  return marksIn(call).find(mark => isSameMoment(mark, moment));
}

function setMark(call, moment, value) {
  const { channel, start, end, distress } = markOn(call, moment) ?? moment;
  const emotions = { [RIGHT]: moment.emotion, [FALSE_ALARM]: data.neutral };
  const emotion = emotions[value] ?? "";
  const mark = { recording: call.recording, channel, start, end, distress, mark: value, emotion };
  setAnswer(keyOf(mark), { ...mark, isShared: isShared(call.recording), replaces: takenValue(mark) });
}

function markButtons(call, moment, title) {
  return choiceButtons({
    label: `Your mark: ${title}`,
    values: [RIGHT, FALSE_ALARM, NOT_THE_CLIENT],
    chosen: () => markOn(call, moment)?.mark,
    choose: value => setMark(call, moment, value),
  });
}

function tallyText() {
  const alarms = allMarks().filter(mark => mark.mark && isHigh(mark));
  if (!alarms.length) return "No alarm has been marked yet";
  const count = value => alarms.filter(mark => mark.mark === value).length;
  const percent = Math.round((100 * count(RIGHT)) / alarms.length);
  return joined(
    `Right in ${count(RIGHT)} of ${counted(alarms.length, "marked alarm")} (${percent}%)`,
    count(FALSE_ALARM) && counted(count(FALSE_ALARM), FALSE_ALARM),
    count(NOT_THE_CLIENT) && `${count(NOT_THE_CLIENT)} ${NOT_THE_CLIENT}`,
  );
}

async function tableRow(mark) {
  const { client, call } = ownerOf(mark);
  const { path } = await loadCall(client, call);
  return { ...mark, path, speaker: client.name, date: call.date };
}

function startMarks() {
  const isNowTaken = mark => mark.mark === takenValue(mark) && mark.mark !== mark.replaces;
  dropAnswers(mark => !ownerOf(mark) || isNowTaken(mark));
  offerSaving({
    fileName: "marks.csv",
    columns: MARK_COLUMNS,
    rows: () => Promise.all(allMarks().filter(ownerOf).map(tableRow)),
    isEmpty: () => !allMarks().length,
  });
  followAnswers(byId("tally"), () => byId("tally").replaceChildren(tallyText()));
}
