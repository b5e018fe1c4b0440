// The controls at the top of the page, and the list that they choose.

const FILTERS = [
  { standing: "", text: "All clients" },
  { standing: "high", text: `Distress ${data.alarm} or more` },
  { standing: "no-figure", text: "No figure" },
  { standing: "no-call", text: "No call" },
];
const shown = { standing: "", summaries: [], period: null };

const withStanding = standing => shown.summaries.filter(summary => !standing || summary.standing === standing);
const clientCount = () => counted(shown.summaries.length, "client");

function showClients() {
  const found = matching(withStanding(shown.standing), byId("find").value);
  for (const element of byId("filters").children) {
    element.setAttribute("aria-pressed", element.value === shown.standing);
  }
  byId("count").textContent = `Showing ${found.length.toLocaleString("en")} of ${clientCount()}`;
  byId("clients").replaceChildren();
  const elementOf = summary => clientCard(summary, shown.period);
  appendInParts(byId("clients"), { items: found, elementOf, noun: "clients" });
}

function filterButton({ standing, text }) {
  const element = button({ value: standing }, text, () => {
    shown.standing = standing;
    showClients();
  });
  element.prepend(html("strong", {}, withStanding(standing).length.toLocaleString("en")), " ");
  return element;
}

// Paper gets every client of the week, whatever the screen shows.
function fillPrinted(week) {
  byId("printed").caption.textContent = `${weekText(week)}: ${clientCount()}`;
  byId("printed").querySelector("tbody").replaceChildren(...shown.summaries.map(printedRow));
}

function showWeek() {
  const choice = byId("week");
  const week = Number(choice.value);
  shown.summaries = summariesOf(week);
  shown.period = { week, firstDay: trendStart(week) };
  byId("later").disabled = choice.selectedIndex === 0;
  byId("earlier").disabled = choice.selectedIndex === choice.length - 1;
  byId("filters").replaceChildren(...FILTERS.map(filterButton));
  showClients();
  fillPrinted(week);
}

function stepWeek(options) {
  byId("week").selectedIndex += options;
  showWeek();
}

for (const { week, calls } of weeksWithCalls()) {
  byId("week").append(html("option", { value: week }, `${weekText(week)} (${counted(calls, "call")})`));
}
byId("week").value = FIRST_SHOWN_WEEK;
byId("week").addEventListener("change", showWeek);
byId("earlier").addEventListener("click", () => stepWeek(1));
byId("later").addEventListener("click", () => stepWeek(-1));
byId("find").addEventListener("input", showClients);
startMarks();
showWeek();
