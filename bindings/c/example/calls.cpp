// Checks the calls of a robot's day against answers worked out by hand, with everything from memory.

#include <cmath>
#include <cstdio>
#include <motes.hpp>

using namespace std::chrono_literals;

static int failures = 0;

#define EXPECT(condition)                                          \
  if (!(condition)) {                                              \
    std::fprintf(stderr, "line %d: %s\n", __LINE__, #condition);   \
    failures++;                                                    \
  }

static bool near(double own, double exact, double tolerance = 1e-6) {
  return std::abs(own - exact) < tolerance;
}

static const char* ROBOT = R"(version = 1
frame.origin = [48, 11, 0]
motion = { model = "unicycle", noise = { forward = 0, slip = 0, turn = 0 } }
sensors.fix = { model = "position", noise = 4 }
)";

static void poses() {
  motes::Tracker tracker(motes::Scenario::from_text(ROBOT).set("filter.method", "'unscented'"));
  EXPECT(tracker.is_lost() && !tracker.is_located() && !tracker.time());
  EXPECT((tracker.columns("motion") == std::vector<std::string>{"speed", "turn_rate"}));
  tracker.push("motion", 0s, {1.0, 0.0});
  tracker.reset({{"x", 10}, {"y", 20}, {"heading", 0}}, {9, 0, 0, 0, 9, 0, 0, 0, 0});
  EXPECT(tracker.push("fix", 2s, {17.0, 20.0}) == MOTES_OUTCOME_FUSED);
  EXPECT(near(tracker.residuals().at(0).miss, 5) && near(tracker.residuals().at(0).sd, 5));
  EXPECT(near(tracker.log_likelihood(), -0.5 - std::log(50 * std::acos(-1.0))));
  EXPECT(tracker.counts("fix").used == 1 && tracker.time() == 2s && !tracker.is_lost());
  EXPECT(near(tracker.estimate_at(1s).mean[0], 11));
  EXPECT(near(tracker.modes().at(0).estimate.mean[0], 13.8));
  EXPECT(near(tracker.odometry_frame(2s, {2, 0, 0})[0], 11.8));
  const auto [latitude, longitude] = tracker.to_geodetic(300, -400);
  EXPECT(near(tracker.to_local(latitude, longitude)[1], -400, 1e-3));

  const auto checkpoint = tracker.checkpoint();
  tracker.relocalise();
  EXPECT(tracker.push("fix", 3s, {500.0, 0.0}) == MOTES_OUTCOME_LOCATED);
  tracker.restore_bytes(checkpoint);
  tracker.push("motion", 2s, {1.0, 0.0});
  tracker.advance_to(62s);
  EXPECT(tracker.health().verdict != MOTES_VERDICT_OK && tracker.estimate().mean[0] < 50);
}

static void maps() {
  auto scenario = motes::Scenario::from_text(R"(version = 1
initial = { x = 0.5, y = 0.5, heading = 0 }
motion.equations = "x = x"
sensors.laser = { model = "laser", rays = 1, angle_min = 0, angle_increment = 1, range_max = 9 }
filter = { particles = 10, window = 0 }
)");
  motes::Tracker tracker(scenario.map("laser", {0, 0, 100, 0}, 4, 1, {0, 0, 0}));
  tracker.push("laser", 0s, {2.0});
  EXPECT(near(tracker.log_likelihood(), 0));
  // With the wall moved, the same beam has only the floor's likelihood.
  tracker.reload(scenario.map("laser", {0, 0, 0, 100}, 4, 1, {0, 0, 0}));
  tracker.push("laser", 1s, {2.0});
  EXPECT(near(tracker.log_likelihood(), std::log(0.05), 1e-4));
}

static void targets() {
  motes::TargetTracker tracker(motes::Scenario::from_text(R"(version = 1
motion = { model = "constant_velocity", noise = 0.1 }
sensors.radar = { model = "position", noise = 1 }
[targets]
births = 0.01
lifetime = 100
detection = 0.9
clutter = 0.1
field_of_view = { x = [0, 1000], y = [0, 1000] }
)"));
  for (int scan = 0; scan < 8; ++scan) tracker.push("radar", scan * 1s, {100, 100, 800, 500});
  const auto all = tracker.targets();
  EXPECT(all.size() == 2 && all[0].is_confirmed && all[1].is_confirmed);
  EXPECT(near(all.at(0).estimate.mean[0] + all.at(1).estimate.mean[0], 900, 0.1));
}

int main() try {
  poses();
  maps();
  targets();
  return failures;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
