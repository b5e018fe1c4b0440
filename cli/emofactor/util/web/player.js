// One player for the whole page. Escape stops it; Chromium's own controls would keep that key from the page.

const audio = document.querySelector("audio");
let currentButton = null;

function playButton({ text, title, source }) {
  const attributes = { class: "play", "aria-label": `Play ${text}: ${title}` };
  return button(attributes, `▶\uFE0E ${text}`, pressed => play(pressed, title, source));
}

function play(pressed, title, source) {
  stopPlaying();
  currentButton = pressed;
  currentButton.classList.add("current");
  byId("player").hidden = false;
  byId("playing").textContent = title;
  audio.src = source;
  resume();
}

async function resume() {
  try {
    await audio.play();
  } catch (error) {
    if (error.name === "NotSupportedError") {
      byId("playing").textContent = "This excerpt is missing, or this browser cannot play MP3.";
    }
  }
}

function stopPlaying() {
  audio.pause();
  currentButton?.classList.remove("current");
  if (byId("player").contains(document.activeElement)) {
    currentButton?.focus();
  }
  byId("player").hidden = true;
}

function showProgress() {
  byId("pause").textContent = audio.paused ? "Play" : "Pause";
  byId("position").max = audio.duration || 0;
  byId("position").value = audio.currentTime;
}

for (const kind of ["play", "pause", "timeupdate"]) {
  audio.addEventListener(kind, showProgress);
}
byId("position").addEventListener("input", () => {
  audio.currentTime = byId("position").valueAsNumber;
});
byId("pause").addEventListener("click", () => (audio.paused ? resume() : audio.pause()));
byId("stop").addEventListener("click", stopPlaying);
window.addEventListener("keydown", event => event.key === "Escape" && stopPlaying());
