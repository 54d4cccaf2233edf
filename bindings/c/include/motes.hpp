// The motes tracker for C++17: owns the C handle, and turns its status codes into exceptions.
#pragma once

#include <array>
#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "motes.h"

namespace motes {

struct Error : std::runtime_error {
  explicit Error(MotesStatus code) : std::runtime_error(motes_error()), status(code) {}
  MotesStatus status;
};

// The covariance runs row after row.
struct Estimate {
  std::vector<double> mean, covariance;
};

// The states follow one another.
struct Particles {
  std::vector<double> states, weights;
};

// The quaternion is w, x, y, z, and the angles roll, pitch, yaw.
struct Attitude {
    std::array<double, 4> quaternion;
    std::array<double, 3> angles, sds;
};

struct Outlook {
  double mean, sd;
  std::vector<double> quantiles;
};

// The findings are a JSON list.
struct Health {
  MotesVerdict verdict;
  std::string findings;
};

// It can be moved but not copied. Use it from one thread at a time.
class Tracker {
 public:
  using Time = std::chrono::nanoseconds;

  // Each setting is KEY=VALUE. `data` is the folder of the landmarks and maps, if not the scenario's.
  explicit Tracker(const std::string& scenario, const std::vector<std::string>& settings = {},
                   const std::string& data = {}) {
    std::vector<const char*> texts;
    for (const auto& setting : settings) texts.push_back(setting.c_str());
    MotesTracker* created = nullptr;
    check(motes_create(scenario.c_str(), data.empty() ? nullptr : data.c_str(), texts.data(),
                       texts.size(), &created));
    handle_.reset(created);
    size_t size = 0;
    check(motes_dimension(get(), &size));
    for (size_t index = 0; index < size; ++index) {
      const char* name = nullptr;
      check(motes_component(get(), index, &name));
      components_.emplace_back(name);
    }
    estimate_ = {std::vector<double>(size), std::vector<double>(size * size)};
  }

  MotesOutcome push(const char* source, Time time, const double* values, size_t count,
                    const char* landmark = nullptr) {
    MotesOutcome outcome = MOTES_OUTCOME_SKIPPED;
    check(motes_push(get(), source, time.count(), values, count, landmark, &outcome));
    return outcome;
  }

  MotesOutcome push(const char* source, Time time, std::initializer_list<double> values,
                    const char* landmark = nullptr) {
    return push(source, time, values.begin(), values.size(), landmark);
  }

  MotesOutcome push(const char* source, Time time, const std::vector<double>& values,
                    const char* landmark = nullptr) {
    return push(source, time, values.data(), values.size(), landmark);
  }

  void advance_to(Time time) { check(motes_advance_to(get(), time.count())); }

  // Neither estimate allocates: the next call overwrites what it returns.
  const Estimate& estimate() {
    auto& [mean, covariance] = estimate_;
    check(motes_estimate(get(), mean.data(), mean.size(), covariance.data(), covariance.size()));
    return estimate_;
  }

  const Estimate& estimate_at(Time time) {
    auto& [mean, covariance] = estimate_;
    check(motes_estimate_at(get(), time.count(), mean.data(), mean.size(), covariance.data(),
                            covariance.size()));
    return estimate_;
  }

  Attitude attitude(const char* name = "attitude") {
        std::array<double, 4> quaternion{};
        std::array<double, 6> both{};
        check(motes_attitude(get(), name, quaternion.data(), quaternion.size(), both.data(), both.size()));
        return {quaternion, {both[0], both[1], both[2]}, {both[3], both[4], both[5]}};
    }

    // One state, or one column that a sensor observes, at a later time.
  Outlook forecast(Time time, const char* name, const std::vector<double>& probabilities = {}) {
    std::vector<double> numbers(2 + probabilities.size());
    check(motes_forecast(get(), time.count(), name, probabilities.data(), probabilities.size(),
                         numbers.data(), numbers.size()));
    return {numbers[0], numbers[1], {numbers.begin() + 2, numbers.end()}};
  }

  Particles particles() {
    size_t count = 0;
    check(motes_particle_count(get(), &count));
    Particles cloud{std::vector<double>(count * components_.size()), std::vector<double>(count)};
    check(motes_particles(get(), cloud.states.data(), cloud.states.size(), cloud.weights.data(),
                          count));
    return cloud;
  }

  bool is_lost() {
    bool lost = false;
    check(motes_is_lost(get(), &lost));
    return lost;
  }

  Health health() {
    MotesVerdict verdict = MOTES_VERDICT_LOST;
    const char* findings = nullptr;
    check(motes_health(get(), &verdict, &findings));
    return {verdict, findings};
  }

  // The mapped landmarks, as a JSON list.
  std::string landmarks() {
    const char* text = nullptr;
    check(motes_landmarks(get(), &text));
    return text;
  }

  void save(const std::string& path) { check(motes_save(get(), path.c_str())); }
  void restore(const std::string& path) { check(motes_restore(get(), path.c_str())); }
  const std::vector<std::string>& components() const { return components_; }

  // For the rest of the C interface.
  MotesTracker* get() { return handle_.get(); }

 private:
  static void check(MotesStatus status) {
    if (status != MOTES_STATUS_OK) throw Error(status);
  }

  std::unique_ptr<MotesTracker, decltype(&motes_destroy)> handle_{nullptr, motes_destroy};
  std::vector<std::string> components_;
  Estimate estimate_;
};

}  // namespace motes
