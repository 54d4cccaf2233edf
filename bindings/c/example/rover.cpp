// Feeds the rover's logs to a tracker as a robot would, and prints the last estimate.
// Usage: rover SCENARIO DATA_FOLDER CHECKPOINT

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <motes.hpp>
#include <sstream>

using Time = motes::Tracker::Time;

struct Row {
  const char* source;
  Time time, arrival;
  std::vector<double> values;
  std::string landmark;
};

// A double would round a Unix time to a quarter of a microsecond.
Time parse_time(const std::string& text) {
  const auto point = std::min(text.find('.'), text.size());
  const auto fraction = (text.substr(std::min(point + 1, text.size())) + "000000000").substr(0, 9);
  return std::chrono::seconds(std::stoll(text.substr(0, point))) + Time(std::stoll(fraction));
}

void read_log(const std::string& path, const char* source, std::vector<Row>& rows) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot open " + path);
  std::string header, line, name, cell;
  std::getline(file, header);
  while (std::getline(file, line)) {
    std::istringstream names(header), cells(line);
    Row row{source, {}, {}, {}, {}};
    while (std::getline(names, name, ',') && std::getline(cells, cell, ',')) {
      if (name == "t") row.time = row.arrival = parse_time(cell);
      else if (name == "arrival") row.arrival = parse_time(cell);
      else if (name == "id") row.landmark = cell;
      else row.values.push_back(std::stod(cell));
    }
    rows.push_back(row);
  }
}

int main(int count, char** arguments) try {
  if (count != 4) throw std::runtime_error("usage: rover SCENARIO DATA_FOLDER CHECKPOINT");
  const std::string folder = arguments[2];
  std::vector<Row> rows;
  read_log(folder + "/odom.csv", "motion", rows);
  read_log(folder + "/gps.csv", "gps", rows);
  read_log(folder + "/ranges.csv", "beacons", rows);
  std::stable_sort(rows.begin(), rows.end(), [](auto& a, auto& b) { return a.arrival < b.arrival; });

  motes::Tracker tracker(arguments[1], {}, folder);
  for (const auto& row : rows) {
    tracker.push(row.source, row.time, row.values,
                 row.landmark.empty() ? nullptr : row.landmark.c_str());
    if (&row == &rows[rows.size() / 2]) {  // The robot restarts halfway.
      tracker.save(arguments[3]);
      tracker = motes::Tracker(arguments[1], {}, folder);
      tracker.restore(arguments[3]);
    }
  }
  const auto mean = tracker.estimate().mean;
  for (size_t index = 0; index < mean.size(); ++index) {
    std::printf("%s %.17g\n", tracker.components()[index].c_str(), mean[index]);
  }
  std::fprintf(stderr, "%zu particles, findings: %s\n", tracker.particles().weights.size(),
               tracker.health().findings.c_str());
  return tracker.is_lost();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
