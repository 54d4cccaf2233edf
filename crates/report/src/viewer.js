// Builds the plots from the page's data, and keeps the cursor and the stretch of time that they share.
function decodeColumn(column) {
  let count = 0;
  return Float64Array.from(column.slice(1), (step) => (count += step) * column[0]);
}

function decodePlot([about, ...all]) {
  const series = all.map(([style, ...columns]) => {
    const [times, first, second] = columns.map(decodeColumn);
    return { ...style, times, first, second };
  });
  return { ...about, series };
}

const byId = (id) => document.getElementById(id);
const plots = JSON.parse(byId("plots").textContent).map(decodePlot);
const allSeries = plots.flatMap((plot) => plot.series);
const duration = allSeries.reduce((end, { mark, times }) => (mark === "regions" ? end : Math.max(end, times.at(-1))), 1e-6);

const viewer = {
  duration,
  span: [0, duration],
  time: duration / 3,
  hovered: null,
  // The stretch of the finding that was last opened.
  marked: null,
  canvases: [],
  stale: new Set(),
  isDue: false,

  // Draws again at the next frame: these plots, or else all of them.
  redraw(...canvases) {
    (canvases.length ? canvases : this.canvases).forEach((canvas) => this.stale.add(canvas));
    this.update();
  },

  update() {
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      const time = this.hovered ?? this.time;
      this.isDue = false;
      for (const canvas of this.canvases.filter((canvas) => canvas.isOnScreen)) {
        if (this.stale.delete(canvas)) canvas.draw();
        canvas.drawCursor(time);
      }
      Object.assign(byId("scrub"), { min: this.span[0], max: this.span[1], value: time });
      byId("clock").value = `${time.toFixed(clamp(Math.ceil(3 - Math.log10(this.span[1] - this.span[0])), 0, 6))} s`;
    });
  },

  hover(time) {
    this.hovered = time === null ? null : clamp(time, 0, duration);
    this.update();
  },

  goTo(time) {
    const width = this.span[1] - this.span[0];
    [this.time, this.hovered] = [clamp(time, 0, duration), null];
    if (this.time < this.span[0] || this.time > this.span[1]) this.show([this.time - width / 2, this.time + width / 2]);
    this.update();
  },

  show([from, until]) {
    const width = clamp(until - from, 1e-6 * duration, duration);
    const start = clamp(from, 0, duration - width);
    this.span = [start, start + width];
    this.time = clamp(this.time, ...this.span);
    this.redraw();
  },
};

for (const section of document.querySelectorAll("section[data-plots]")) {
  for (const plot of plots.splice(0, Number(section.dataset.plots))) {
    const canvas = section.id === "track" ? new MapPlot(plot, section) : new TimePlot(plot, section, "series");
    viewer.canvases.push(canvas);
    // A plot is drawn only once it comes near the screen.
    new IntersectionObserver((entries) => {
      canvas.isOnScreen = entries.at(-1).isIntersecting;
      viewer.update();
    }, { rootMargin: "300px" }).observe(canvas.frame);
    new ResizeObserver(() => viewer.redraw(canvas)).observe(canvas.frame);
  }
}

for (const group of new Set(allSeries.map((series) => series.group).filter(Boolean))) {
  const label = element("label", byId("switches"));
  const box = element("input", label, { type: "checkbox", checked: true });
  box.style.accentColor = allSeries.find((series) => series.group === group).colour;
  box.addEventListener("change", () => {
    hiddenGroups[box.checked ? "delete" : "add"](group);
    viewer.redraw();
  });
  label.append(` ${group}`);
}

for (const finding of document.querySelectorAll(".finding[data-from]")) {
  finding.addEventListener("toggle", () => {
    if (!finding.open) return;
    const [from, until] = (viewer.marked = [finding.dataset.from, finding.dataset.until].map(Number));
    const room = Math.max(until - from, Math.min(duration / 10, 60));
    viewer.show([from - room, until + room]);
    viewer.goTo(from);
    finding.scrollIntoView();
  });
}

let timer = null;
byId("play").addEventListener("click", () => {
  const advance = () => {
    const next = viewer.time + (viewer.span[1] - viewer.span[0]) / 300;
    viewer.goTo(next > viewer.span[1] ? viewer.span[0] : next);
  };
  timer = timer ? clearInterval(timer) : setInterval(advance, 50);
  byId("play").textContent = timer ? "Pause" : "Play";
});
byId("scrub").addEventListener("input", (event) => viewer.goTo(Number(event.target.value)));
byId("closer").addEventListener("click", () => viewer.show(zoomed(viewer.span, viewer.time, 0.5)));
byId("farther").addEventListener("click", () => viewer.show(zoomed(viewer.span, viewer.time, 2)));
byId("whole").addEventListener("click", () => viewer.canvases.forEach((canvas) => canvas.showAll()));
viewer.redraw();
