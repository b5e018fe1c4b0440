// Saving the answers as a CSV table, and the reminder to do so.

function csvCell(value) {
  const text = String(value ?? "");
  const isFormula = typeof value === "string" && /^\s*[=+\-@]/.test(text);
  const safe = isFormula ? `'${text}` : text;
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function csvText(columns, rows) {
  const lines = [columns, ...rows.map(row => columns.map(name => csvCell(row[name])))];
  return lines.map(cells => `${cells.join(",")}\n`).join("");
}

function download(fileName, text) {
  const file = new Blob([text], { type: "text/csv" });
  html("a", { href: URL.createObjectURL(file), download: fileName }).click();
}

function showUnsaved() {
  const count = Object.values(answers).filter(answer => !answer.isSaved).length;
  byId("unsaved").textContent = `${counted(count, "change")} to save`;
  byId("reminder").hidden = count === 0;
}

// `rows` gives objects with these columns, or a promise of them.
function offerSaving({ fileName, columns, rows, isEmpty }) {
  async function save() {
    try {
      download(fileName, csvText(columns, await rows()));
    } catch (error) {
      alert(`Nothing was saved. ${error.message}`);
      return;
    }
    changeAnswers(() => {
      for (const answer of Object.values(answers)) answer.isSaved = true;
    });
  }

  for (const element of document.querySelectorAll(".save")) {
    element.addEventListener("click", save);
    followAnswers(element, () => element.toggleAttribute("disabled", isEmpty()));
  }
  followAnswers(byId("reminder"), showUnsaved);
}
