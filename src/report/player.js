"use strict";
{
  const data = JSON.parse(document.getElementById("cloud-data").textContent);
  const [canvas, slider, button, clock, follow] = ["cloud", "scrub", "play", "clock", "follow"].map((id) => document.getElementById(id));
  const pen = canvas.getContext("2d");
  let timer = null;

  const latest = (track, time) => track.frames.findLast((frame) => frame[0] <= time) ?? (data.tracks.length === 1 ? track.frames[0] : null);

  function bounds(points) {
    const range = (axis) => points.reduce(([low, high], point) => [Math.min(low, point[axis]), Math.max(high, point[axis])], [Infinity, -Infinity]);
    return [range(0), range(1)];
  }

  // Maps the data onto the canvas, with equal scales in the plane.
  function view(cloud) {
    const close = follow?.checked && cloud.length > 0;
    const [[left, right], [bottom, top]] = close ? bounds(cloud) : data.bounds;
    const room = close ? 2.5 : 1;
    let scales = [canvas.width / (room * (right - left) || 1), canvas.height / (room * (top - bottom) || 1)];
    if (data.planar) scales = scales.map(() => Math.min(...scales));
    const place = ([x, y]) => [canvas.width / 2 + (x - (left + right) / 2) * scales[0], canvas.height / 2 - (y - (bottom + top) / 2) * scales[1]];
    return [place, scales[data.planar ? 0 : 1]];
  }

  function stroke(rows, until, colour, place) {
    pen.beginPath();
    for (const [time, ...point] of rows) if (time <= until) pen.lineTo(...place(point));
    pen.strokeStyle = colour;
    pen.stroke();
  }

  function draw() {
    const time = (slider.value / slider.max) * data.duration;
    const clouds = data.tracks.map((track) => latest(track, time));
    const points = clouds.map((frame) => (frame ? frame[1].map((point) => (data.planar ? point : [frame[0], point])) : []));
    const [place, scale] = view(points.flat());
    pen.clearRect(0, 0, canvas.width, canvas.height);
    pen.lineWidth = 2;
    pen.font = "26px system-ui, sans-serif";
    pen.fillStyle = "#969ca6";
    for (const [low, high] of data.walls) {
      const [[left, bottom], [right, top]] = [place(low), place(high)];
      pen.fillRect(left, top, Math.max(right - left, 1), Math.max(bottom - top, 1));
    }
    data.tracks.forEach((track, index) => {
      const until = clouds[index]?.[0] ?? -1;
      stroke(track.truth, until, "#282c3480", place);
      stroke(track.path, until, "#1f6fc4a0", place);
    });
    pen.fillStyle = "#c82d3c";
    for (const [name, ...point] of data.landmarks) pen.fillText(`▲ ${name}`, place(point)[0] - 10, place(point)[1] + 9);
    pen.fillStyle = data.planar ? "#e07a10a0" : "#e07a1018";
    for (const [x, y] of points.flat().map(place)) data.planar ? pen.fillRect(x - 3, y - 3, 6, 6) : pen.fillRect(x - 14, y - 2, 28, 4);
    const length = 10 ** Math.floor(Math.log10(300 / scale));
    pen.fillStyle = "#282c34";
    data.planar ? pen.fillRect(30, canvas.height - 30, length * scale, 4) : pen.fillRect(16, canvas.height - 30, 4, -length * scale);
    pen.fillText(`${+length.toPrecision(1)}${data.planar ? " m" : ""}`, 30, canvas.height - 42);
    clock.value = `${time.toFixed(data.duration < 100 ? 1 : 0)} s`;
  }

  function toggle() {
    const step = () => {
      slider.value = (Number(slider.value) + 1) % (Number(slider.max) + 1);
      draw();
    };
    timer = timer ? clearInterval(timer) : setInterval(step, 90);
    button.textContent = timer ? "Pause" : "Play";
  }

  button.addEventListener("click", toggle);
  for (const control of [slider, follow]) control?.addEventListener("input", draw);
  draw();
}
