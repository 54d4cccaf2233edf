// The motes tracker. Generated from src/lib.rs by `cargo run -p motes-header`.
//
// Every pointer is null or valid for its stated length, and text is UTF-8. A null pointer or a wrong
// length is an error, and a call that fails leaves the tracker as it was. Values are in metres,
// seconds and radians, or degrees of latitude and longitude.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The result of a call. After any but `MOTES_STATUS_OK`, `motes_error` says why.
typedef enum MotesStatus {
  MOTES_STATUS_OK = 0,
  // A null pointer, a wrong length, or an unknown name.
  MOTES_STATUS_INVALID_ARGUMENT = 1,
  // A scenario, map or checkpoint cannot be read, understood or written.
  MOTES_STATUS_FILE_ERROR = 2,
  // The model gave a NaN, or cannot do what was asked.
  MOTES_STATUS_FILTER_ERROR = 3,
  // A bug in motes.
  MOTES_STATUS_INTERNAL_ERROR = 4,
} MotesStatus;

// What became of a row.
typedef enum MotesOutcome {
  // Taken into the estimate.
  MOTES_OUTCOME_FUSED = 0,
  // Outside its sensor's gate.
  MOTES_OUTCOME_GATED = 1,
  // No particle could have produced it.
  MOTES_OUTCOME_IMPOSSIBLE = 2,
  // The cloud was first drawn from it.
  MOTES_OUTCOME_LOCATED = 3,
  // The filter was lost, and the cloud was drawn afresh.
  MOTES_OUTCOME_RECOVERED = 4,
  // Older than the window.
  MOTES_OUTCOME_LATE = 5,
  // Empty, repeated, of an unknown landmark, or before the robot had moved enough.
  MOTES_OUTCOME_SKIPPED = 6,
} MotesOutcome;

// How far to trust the track.
typedef enum MotesVerdict {
  MOTES_VERDICT_OK = 0,
  MOTES_VERDICT_WARNING = 1,
  MOTES_VERDICT_LOST = 2,
} MotesVerdict;

// A tracker. Use it from one thread at a time.
typedef struct MotesTracker MotesTracker;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Why the last failed call on this thread failed. It lasts until the next one fails.
const char *motes_error(void);

// Creates a tracker from a scenario file. `data` is the folder of its landmarks and maps, or null for
// the scenario's own. Each of the `settings` is `KEY=VALUE`.
enum MotesStatus motes_create(const char *scenario,
                              const char *data,
                              const char *const *settings,
                              size_t setting_count,
                              struct MotesTracker **tracker);

// Destroys a tracker. Null is allowed.
void motes_destroy(struct MotesTracker *tracker);

// Pushes a row for "motion" or a sensor: its columns in order, or a scan's ranges, with NaN for a
// missing value. `landmark` is null unless the sensor has landmarks. `outcome` may be null.
enum MotesStatus motes_push(struct MotesTracker *tracker,
                            const char *source,
                            int64_t nanoseconds,
                            const double *values,
                            size_t value_count,
                            const char *landmark,
                            enum MotesOutcome *outcome);

// Lets time pass with nothing new.
enum MotesStatus motes_advance_to(struct MotesTracker *tracker, int64_t nanoseconds);

// The number of components: the states, then the unknown parameters.
enum MotesStatus motes_dimension(struct MotesTracker *tracker, size_t *dimension);

// A component's name, which lasts as long as the tracker.
enum MotesStatus motes_component(struct MotesTracker *tracker, size_t index, const char **name);

// The mean, and the covariance row after row, at the latest time pushed. A `covariance_length` of 0
// asks for the mean alone.
enum MotesStatus motes_estimate(struct MotesTracker *tracker,
                                double *mean,
                                size_t mean_length,
                                double *covariance,
                                size_t covariance_length);

// As `motes_estimate` at a later time, without disturbing the tracker.
enum MotesStatus motes_estimate_at(struct MotesTracker *tracker,
                                   int64_t nanoseconds,
                                   double *mean,
                                   size_t mean_length,
                                   double *covariance,
                                   size_t covariance_length);

// Forecasts one state, or one column that a sensor observes, for a later time. `outlook` takes its mean,
// its standard deviation, and then a quantile for each of the `count` probabilities. It allocates.
enum MotesStatus motes_forecast(struct MotesTracker *tracker,
                                int64_t nanoseconds,
                                const char *name,
                                const double *probabilities,
                                size_t count,
                                double *outlook,
                                size_t outlook_length);

// The latitude and longitude of a position in the local frame, in degrees.
enum MotesStatus motes_to_geodetic(struct MotesTracker *tracker,
                                   double x,
                                   double y,
                                   double *latitude,
                                   double *longitude);

// The number of particles now; 0 for an unscented tracker.
enum MotesStatus motes_particle_count(struct MotesTracker *tracker, size_t *count);

// The particles' states, one after another, and their weights, which sum to 1.
enum MotesStatus motes_particles(struct MotesTracker *tracker,
                                 double *states,
                                 size_t states_length,
                                 double *weights,
                                 size_t weights_length);

// Whether the latest readings say that the filter is lost. It is cheap enough for every cycle.
enum MotesStatus motes_is_lost(struct MotesTracker *tracker, bool *lost);

// The verdict on the run so far, and its findings as a JSON list, which lasts until this is called
// again. `findings` may be null. It allocates.
enum MotesStatus motes_health(struct MotesTracker *tracker,
                              enum MotesVerdict *verdict,
                              const char **findings);

// The landmarks that its sensors have mapped, as a JSON list, which lasts until this is called again.
// Each has an `id`, a `mean`, a `covariance`, `sightings` and `founders`. It allocates.
enum MotesStatus motes_landmarks(struct MotesTracker *tracker,
                                 const char **landmarks);

// Writes a checkpoint, replacing the file only once it is whole.
enum MotesStatus motes_save(struct MotesTracker *tracker, const char *path);

// Goes on from a checkpoint of the same scenario.
enum MotesStatus motes_restore(struct MotesTracker *tracker, const char *path);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus
