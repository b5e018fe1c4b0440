// The listener's answers: the buttons that give them, and the browser's storage that keeps them.
// All files on a disk may share one storage, so an answer holds no name and no path.

function hashed(text) {  // FNV-1a
  let hash = 0x811c9dc5;
  for (const character of text) {
    hash = Math.imul(hash ^ character.codePointAt(0), 0x01000193);
  }
  return (hash >>> 0).toString(16);
}

const STORAGE_KEY = `emofactor.${hashed(location.pathname)}`;
let answers = {};  // by key; each also says whether it `isSaved` in a table

function withStorage(action) {
  if (!byId("no-storage").hidden) return;
  try {
    action();
  } catch {
    byId("no-storage").hidden = false;
  }
}

function readAnswers() {
  withStorage(() => {
    answers = JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? {};
  });
}

function changeAnswers(change) {
  readAnswers();  // another tab may have added some
  change();
  withStorage(() => localStorage.setItem(STORAGE_KEY, JSON.stringify(answers)));
  showAnswers();
}

function setAnswer(key, answer) {
  changeAnswers(() => {
    answers[key] = { ...answer, isSaved: false };
  });
}

function dropAnswers(isObsolete) {
  changeAnswers(() => {
    answers = Object.fromEntries(Object.entries(answers).filter(([key, answer]) => !isObsolete(answer, key)));
  });
}

function showAnswers() {
  for (const element of document.querySelectorAll(".shows-answers")) {
    element.dispatchEvent(new Event("answers"));
  }
}

// `show` is called now, and after each change for as long as the element is on the page.
function followAnswers(element, show) {
  element.classList.add("shows-answers");
  element.addEventListener("answers", show);
  show();
  return element;
}

// At most one is pressed. Pressing it again withdraws the answer, which is then "".
function choiceButtons({ label, values, chosen, choose }) {
  const buttons = values.map(value => {
    const text = value.charAt(0).toUpperCase() + value.slice(1);
    const element = button({ value }, text, () => choose(chosen() === value ? "" : value));
    return followAnswers(element, () => element.setAttribute("aria-pressed", chosen() === value));
  });
  return html("div", { class: "choices", role: "group", "aria-label": label }, ...buttons);
}

window.addEventListener("storage", () => {
  readAnswers();
  showAnswers();
});
