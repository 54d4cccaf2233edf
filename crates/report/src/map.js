// The view from above, on equal axes. What lies outside the viewer's stretch of time is faint.
class MapPlot extends Canvas {
  constructor(plot, parent) {
    super(plot, parent, "map");
    const label = element("label", parent);
    this.follows = element("input", label, { type: "checkbox", id: "follow", onchange: () => viewer.redraw() });
    label.append(" Follow the cursor closely");
    this.showAll();
    this.draw();
  }

  paths() {
    return this.shown().filter((series) => series.mark === "line");
  }

  // The time of the nearest point of a path or a reading, if one is near.
  timeUnder(event) {
    const [x, y] = this.under(event);
    let [least, time] = [20 * this.scale, null];
    for (const { mark, times, first, second } of this.follows.checked ? [] : this.shown()) {
      for (let index = 0; index < times.length && ["line", "dots", "crosses"].includes(mark); index++) {
        const isInside = times[index] >= viewer.span[0] && times[index] <= viewer.span[1];
        const distance = Math.sqrt((first[index] - x) ** 2 + (second[index] - y) ** 2) + (isInside ? 0 : 10 * this.scale);
        if (distance < least) [least, time] = [distance, times[index]];
      }
    }
    return time;
  }

  zoom(factor, point = this.centre) {
    if (this.scale * factor < 1e-7 || this.scale * factor > 1e9) return;
    this.centre = this.centre.map((own, axis) => point[axis] + (own - point[axis]) * factor);
    [this.scale, this.isWhole, this.follows.checked] = [this.scale * factor, false, false];
    viewer.redraw(this);
  }

  pan(...shares) {
    this.centre = this.centre.map((own, axis) => own + shares[axis] * this.inner[axis] * this.scale);
    this.isWhole = this.follows.checked = false;
    viewer.redraw(this);
  }

  step(right, up) {
    this.pan(0.1 * right, 0.1 * up);
  }

  showAll() {
    [this.isWhole, this.follows.checked] = [true, false];
    viewer.redraw(this);
  }

  look(ranges) {
    this.centre = ranges.map(([low, high]) => (low + high) / 2);
    this.scale = Math.max(...ranges.map(([low, high], axis) => (high - low) / this.inner[axis]), 1e-6);
  }

  // Looks at what is there at this time: the tracks, and their uncertainty.
  follow(time) {
    const ranges = [0, 1].map(() => [Infinity, -Infinity]);
    for (const { mark, times, first, second } of this.shown().filter(({ mark }) => ["line", "ellipses"].includes(mark))) {
      for (let [index, end] = frameAt(times, time); index < end && (mark !== "line" || (time >= times[0] && time <= times.at(-1))); index++) {
        [first[index], second[index]].forEach((value, axis) => (ranges[axis] = [Math.min(ranges[axis][0], value), Math.max(ranges[axis][1], value)]));
      }
    }
    if (ranges[0][1] >= ranges[0][0]) this.look(ranges.map(([low, high]) => zoomed([low - 0.05, high + 0.05], (low + high) / 2, 4)));
  }

  place({ first, second }, index) {
    return [this.across(first[index]), this.down(second[index])];
  }

  // Where a path is at this time, between its points.
  at({ times, first, second }, time) {
    const later = Math.min(countUpTo(times, time), times.length - 1);
    const earlier = Math.max(later - 1, 0);
    const share = clamp((time - times[earlier]) / (times[later] - times[earlier]) || 0, 0, 1);
    return [first, second].map((values) => values[earlier] + share * (values[later] - values[earlier]));
  }

  trace(pen, series, [start, end]) {
    pen.beginPath();
    for (let index = start; index < end; index++) pen.lineTo(...this.place(series, index));
    pen.stroke();
  }

  draw() {
    this.measure();
    if (this.isWhole && !this.follows.checked) this.look(this.bounds);
    [this.x, this.y] = this.centre.map((own, axis) => [-0.5, 0.5].map((side) => own + side * this.inner[axis] * this.scale));
    this.paint(this.base, (pen) => this.shown().forEach((series) => this.drawSeries(pen, series)));
  }

  drawSeries(pen, series) {
    const { mark, times, colour, name } = series;
    const inside = [Math.max(countUpTo(times, viewer.span[0]) - 1, 0), countUpTo(times, viewer.span[1])];
    Object.assign(pen, { strokeStyle: colour, fillStyle: colour, globalAlpha: 1, lineWidth: series.group === "smoothed" ? 2.2 : 1.4 });
    if (mark === "line") {
      this.trace(pen, series, inside);
      if (name) pen.fillText(name, ...this.place(series, times.length - 1).map((own) => own + 5));
      pen.globalAlpha = 0.15;
      if (inside[1] - inside[0] < times.length) this.trace(pen, series, [0, times.length]);
    } else if (mark === "walls") {
      for (let index = 0; index < times.length; index += 2) {
        const [[left, bottom], [right, top]] = [this.place(series, index), this.place(series, index + 1)];
        pen.fillRect(left, top, Math.max(right - left, 1), Math.max(bottom - top, 1));
      }
    } else if (mark === "landmark") {
      const [x, y] = this.place(series, 0);
      pen.fillText(`▲ ${name}`, x - 5, y + 4);
    } else if (mark === "regions") {
      for (let index = 0; index < times.length; index = countUpTo(times, times[index])) this.trace(pen, series, frameAt(times, times[index]));
    } else if (["dots", "crosses", "rings"].includes(mark)) {
      pen.globalAlpha = times.length > 1000 ? 0.35 : 0.75;
      for (let index = inside[0]; index < inside[1]; index++) this.symbol(pen, mark, ...this.place(series, index));
    }
  }

  drawCursor(time) {
    if (this.follows.checked) {
      this.follow(time);
      this.draw();
    }
    const [words, slack] = [[], viewer.duration / 200];
    const isAlive = ({ times }) => time >= times[0] - slack && time <= times.at(-1) + slack;
    const robot = this.paths().find((series) => series.group === "filtered" && isAlive(series));
    this.paint(this.top, (pen) => {
      for (const series of this.shown().filter(isAlive)) {
        const { mark, times, colour, name, group } = series;
        if (!["line", "frames", "ellipses", "sights"].includes(mark)) continue;
        const [start, end] = frameAt(times, time);
        Object.assign(pen, { strokeStyle: colour, fillStyle: colour + (mark === "ellipses" ? "20" : "b0") });
        // Beams end on walls, where a dot would be lost.
        const symbol = group === "readings" ? "rings" : mark;
        if (mark === "frames") for (let index = start; index < end; index++) this.symbol(pen, symbol, ...this.place(series, index));
        if (mark === "ellipses") {
          this.trace(pen, series, [start, end]);
          pen.fill();
        }
        for (let index = start; index < end && mark === "sights" && robot && Math.abs(times[index] - time) < slack; index++) {
          this.trace(pen, series, [index, index + 1]);
          const [x, y] = this.at(robot, time);
          pen.lineTo(this.across(x), this.down(y));
          pen.stroke();
        }
        if (mark === "line") {
          const point = this.at(series, time);
          const [x, y] = [this.across(point[0]), this.down(point[1])];
          pen.beginPath();
          pen.arc(x, y, 4, 0, 2 * Math.PI);
          pen.fill();
          if (name) pen.fillText(name, x + 7, y - 7);
          words.push(`${name || group} ${point.map(brief).join(", ")}`);
        }
      }
    });
    this.readout.value = words.length > 4 ? `${words.length} tracks` : words.join(" · ");
  }
}
