// Every page works without this script. It adds local times, live progress, dropping files, and finding
// one's way in a graph.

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

// Lights up all paths through the asset under the pointer or the focus. The arrow keys follow them.
function explore(graph) {
  const frame = graph.parentElement;
  const boxes = [...graph.querySelectorAll("[data-node]")];
  const byKey = new Map(boxes.map((box) => [box.dataset.node, box]));
  const wires = new Map(boxes.map((box) => [box, { source: [], target: [] }]));
  const end = (wire, side) => byKey.get(wire.dataset[side]);
  for (const wire of graph.querySelectorAll("path")) {
    wires.get(end(wire, "source")).target.push(wire);
    wires.get(end(wire, "target")).source.push(wire);
  }
  const start = graph.querySelector(".start");

  const light = (box) => {
    graph.querySelectorAll(".lit").forEach((one) => one.classList.remove("lit"));
    graph.classList.toggle("tracing", Boolean(box) && box !== start);
    for (const side of box && box !== start ? ["source", "target"] : []) {
      const found = new Set([box]);
      for (const one of found) {
        one.classList.add("lit");
        for (const wire of wires.get(one)[side]) {
          wire.classList.add("lit");
          found.add(end(wire, side));
        }
      }
    }
  };
  const boxOf = (element) => (graph.contains(element) ? element.closest("[data-node]") : null);
  graph.addEventListener("pointerover", (event) => light(boxOf(event.target) ?? boxOf(document.activeElement)));
  graph.addEventListener("pointerleave", () => light(boxOf(document.activeElement)));
  graph.addEventListener("focusout", () => light(null));

  // Only one box takes the Tab key, so that 500 of them are not in the way.
  const setTabIndex = (element, index) => element.querySelectorAll("a").forEach((link) => (link.tabIndex = index));
  let current = start;
  setTabIndex(graph, -1);
  setTabIndex(start, 0);
  frame.tabIndex = -1;
  graph.addEventListener("focusin", (event) => {
    setTabIndex(current, -1);
    setTabIndex((current = boxOf(event.target)), 0);
    light(current);
  });
  const distance = (box) => Math.hypot(box.offsetLeft - current.offsetLeft, box.offsetTop - current.offsetTop);
  const nearest = (side) => wires.get(current)[side].map((wire) => end(wire, side)).filter(distance).sort((a, b) => distance(a) - distance(b))[0];
  const moves = {
    ArrowLeft: () => nearest("source"),
    ArrowRight: () => nearest("target"),
    ArrowUp: () => current.previousElementSibling,
    ArrowDown: () => current.nextElementSibling,
    Home: () => start,
  };
  graph.addEventListener("keydown", (event) => {
    if (!moves[event.key] || event.altKey || event.metaKey) return;
    event.preventDefault();
    const box = moves[event.key]();
    box?.querySelector("a")?.focus({ preventScroll: true });
    box?.scrollIntoView({ block: "nearest", inline: "nearest" });
  });

  frame.scrollLeft = start.offsetLeft - (frame.clientWidth - start.offsetWidth) / 2;
}

localize(document);
document.querySelectorAll(".graph").forEach(explore);
document.querySelectorAll("[data-at-first]").forEach(followSync);
document.querySelectorAll("[data-labelled-by]").forEach(followBox);
document.querySelectorAll("#live").forEach(follow);
document.querySelectorAll(".drop").forEach(acceptDrops);
