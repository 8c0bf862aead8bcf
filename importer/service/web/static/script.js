// Every page works without this script. It adds local times, live progress and dropping files.

function localize(root) {
  for (const time of root.querySelectorAll("time")) {
    time.title = time.textContent;
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  }
}

// Keeps the element #live up to date. Once its `data-state` changes, the rest of the page is stale too.
async function follow(live) {
  for (let pause = 200; ; pause = Math.min(pause * 1.5, 1000)) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden) continue;
    const response = await fetch(location.href).catch(() => null);
    const text = response && response.status < 500 && (await response.text().catch(() => null));
    live.classList.toggle("unreachable", !text);
    if (!text) continue;
    const fresh = new DOMParser().parseFromString(text, "text/html").getElementById("live");
    if (fresh?.dataset.state !== live.dataset.state) return location.reload();
    // Only the marked parts are replaced, so that links and buttons keep the focus.
    const parts = fresh.querySelectorAll("[data-part]");
    live.querySelectorAll("[data-part]").forEach((part, index) => part.replaceWith(parts[index]));
  }
}

function acceptDrops(zone) {
  const input = zone.querySelector("input");
  const chosen = zone.querySelector("[data-chosen]");
  const describe = () => {
    const files = [...input.files];
    const limit = Number(zone.dataset.limit);
    const isTooLarge = files.reduce((sum, file) => sum + file.size, 0) > limit;
    if (isTooLarge) input.setCustomValidity(`An upload is at most ${Math.floor(limit / 2 ** 20)} MB.`);
    else if (files.length > Number(zone.dataset.most)) input.setCustomValidity(`Choose at most ${zone.dataset.most} files at once.`);
    else input.setCustomValidity("");
    if (files.length) chosen.textContent = files.map((file) => file.name).join(", then ");
    else chosen.textContent = chosen.dataset.chosen;
  };
  input.addEventListener("change", describe);
  addEventListener("pageshow", describe);
  // The whole window takes the drop: a near miss would otherwise open the file in place of the page.
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.add("over");
  });
  addEventListener("dragleave", () => zone.classList.remove("over"));
  addEventListener("drop", (event) => {
    zone.classList.remove("over");
    if (!event.dataTransfer.files.length || (event.target.type === "file" && event.target !== input)) return;
    event.preventDefault();
    input.files = event.dataTransfer.files;
    describe();
  });
  const button = input.form.querySelector("button.primary");
  const label = button.textContent;
  input.form.addEventListener("submit", () => (button.textContent = "Uploading…"));
  addEventListener("pageshow", () => (button.textContent = label));
}

// A button that acts on what a box says takes its label from the chosen option, and hides if that has none.
function followBox(button) {
  const box = button.form.elements[button.dataset.labelledBy];
  const relabel = () => {
    button.textContent = box.selectedOptions[0].dataset.label;
    button.hidden = !button.textContent;
  };
  box.addEventListener("change", relabel);
  addEventListener("pageshow", relabel);
}

// "As last time" says what that is for the sync whose name is typed.
function followSync(box) {
  const name = box.form.elements.sync;
  const relabel = () => {
    const called = (text) => [...name.list.options].find((option) => option.value === text);
    const known = called(name.value) ?? called(name.value.trim());
    box.options[0].textContent = known?.getAttribute(`data-${box.name}`) ?? box.dataset.atFirst;
  };
  name.addEventListener("input", relabel);
  addEventListener("pageshow", relabel);
}

localize(document);
document.querySelectorAll("[data-at-first]").forEach(followSync);
document.querySelectorAll("[data-labelled-by]").forEach(followBox);
document.querySelectorAll("#live").forEach(follow);
document.querySelectorAll(".drop").forEach(acceptDrops);
