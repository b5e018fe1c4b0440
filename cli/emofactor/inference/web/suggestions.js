// The suggested segments, each with a button for every emotion. Their files' names could sway the listener too.

const labelOf = segment => answers[segment.id]?.emotion ?? "";
const labelled = () => data.segments.filter(labelOf);

function segmentCard(segment, index) {
  const name = `Segment ${index + 1}`;
  const labels = choiceButtons({
    label: `Your label: ${name}`,
    values: data.emotions,
    chosen: () => labelOf(segment),
    choose: emotion => setAnswer(segment.id, { emotion }),
  });
  const title = `${name} of ${data.segments.length}`;
  return html("li", { class: "segment card row" }, playButton({ text: name, title, source: segment.sound }), labels);
}

const segmentIds = new Set(data.segments.map(segment => segment.id));
dropAnswers((answer, id) => !segmentIds.has(id));
offerSaving({
  fileName: "labels.csv",
  columns: [...data.columns, "emotion"],
  rows: () => labelled().map(segment => ({ ...segment.cells, emotion: labelOf(segment) })),
  isEmpty: () => !Object.keys(answers).length,
});
followAnswers(byId("tally"), () => {
  byId("tally").textContent = `${labelled().length} of ${counted(data.segments.length, "segment")} labelled`;
});
byId("segments").append(...data.segments.map(segmentCard));
