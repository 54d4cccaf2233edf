// A plot against time. All of them show the viewer's stretch of time, and fit their own values to it.
class TimePlot extends Canvas {
  timeUnder(event) {
    return this.under(event)[0];
  }

  zoom(factor, [centre] = [viewer.time]) {
    viewer.show(zoomed(viewer.span, centre, factor));
  }

  pan(share) {
    viewer.show(viewer.span.map((time) => time + share * (viewer.span[1] - viewer.span[0])));
  }

  step(right, up) {
    viewer.goTo(viewer.time + (right + 10 * up) * 0.01 * (viewer.span[1] - viewer.span[0]));
  }

  showAll() {
    viewer.show([0, viewer.duration]);
  }

  // The points in view, with one more on each side.
  visible({ times }) {
    return [Math.max(countUpTo(times, this.x[0]) - 1, 0), Math.min(countUpTo(times, this.x[1]) + 1, times.length)];
  }

  edges({ mark, first, second }, index) {
    const reach = second ? BAND * second[index] : 0;
    return mark === "band" ? [first[index], second[index]] : [first[index] - reach, first[index] + reach];
  }

  fit() {
    let [low, high] = [Infinity, -Infinity];
    for (const series of this.shown().filter((series) => series.mark !== "frames")) {
      for (let [index, end] = this.visible(series); index < end; index++) {
        const time = series.times[index];
        if (series.mark === "dots" && (time < this.x[0] || time > this.x[1])) continue;
        const edges = this.edges(series, index);
        [low, high] = [Math.min(low, edges[0]), Math.max(high, edges[1])];
      }
    }
    return high > low ? zoomed([low, high], (low + high) / 2, 1.1) : this.bounds[1];
  }

  draw() {
    this.measure();
    this.x = viewer.span;
    this.y = this.x[1] - this.x[0] < 0.99 * viewer.duration ? this.fit() : this.bounds[1];
    this.paint(this.base, (pen) => this.shown().forEach((series) => this.drawSeries(pen, series)));
  }

  drawSeries(pen, series) {
    const { mark, times, first, colour } = series;
    const [start, end] = this.visible(series);
    Object.assign(pen, { strokeStyle: colour, fillStyle: colour + (mark === "dots" ? "c0" : "30") });
    if (mark === "frames") return;
    if (mark === "dots" || times.length === 1) {
      for (let index = start; index < end; index++) this.symbol(pen, mark, this.across(times[index]), this.down(clamp(first[index], ...this.y)));
      return;
    }
    for (let from = start, to = start + 1; from < end; from = to++) {
      while (to < end && (mark !== "angle" || Math.abs(first[to] - first[to - 1]) < Math.PI)) to++;
      pen.beginPath();
      for (let index = from; index < to; index++) pen.lineTo(this.across(times[index]), this.down(this.edges(series, index)[0]));
      for (let index = to - 1; index >= from; index--) pen.lineTo(this.across(times[index]), this.down(this.edges(series, index)[1]));
      pen.fill();
      pen.beginPath();
      for (let index = from; index < to && mark !== "band"; index++) pen.lineTo(this.across(times[index]), this.down(first[index]));
      pen.stroke();
    }
  }

  drawCursor(time) {
    const [words, reach] = [[], 0.02 * (this.x[1] - this.x[0])];
    this.paint(this.top, (pen) => {
      for (const { mark, times, first, second, colour, group } of this.shown()) {
        const index = nearest(times, time);
        const isNear = Math.abs(times[index] - time) <= reach || (mark !== "dots" && time > times[0] && time < times.at(-1));
        pen.fillStyle = colour + "30";
        if (mark === "frames") for (let [own, end] = frameAt(times, time); own < end; own++) pen.fillRect(this.across(times[own]) - 6, this.down(first[own]) - 1, 12, 2);
        else if (!isNear || (mark === "band" && !group)) continue;
        else if (mark === "band") words.push(`${+first[index].toPrecision(3)} to ${+second[index].toPrecision(3)}`);
        else words.push(`${group} ${brief(first[index])}${second?.[index] ? ` ± ${+second[index].toPrecision(2)}` : ""}`);
      }
      pen.fillStyle = "#c82d3c22";
      if (viewer.marked) pen.fillRect(this.across(viewer.marked[0]) - 2, 0, this.across(viewer.marked[1]) - this.across(viewer.marked[0]) + 4, this.height);
      pen.fillStyle = "#282c34";
      pen.fillRect(this.across(time) - 0.5, 0, 1, this.height);
    });
    this.readout.value = words.slice(0, 8).join(" · ");
  }
}
