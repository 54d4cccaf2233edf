// Checks from C that each mistake gets its status and a text, and does no harm.
// Usage: misuse ROVER_SCENARIO

#include <math.h>
#include <motes.h>
#include <stdio.h>
#include <string.h>

static int failures = 0;

#define EXPECT(call, status, words)                                         \
  if ((call) != MOTES_STATUS_##status || !strstr(motes_error(), (words))) { \
    fprintf(stderr, "line %d: %s\n", __LINE__, motes_error());              \
    failures++;                                                             \
  }

int main(int count, char** arguments) {
  MotesTracker* tracker = NULL;
  const char *slip = "filter.particels=5", *name = NULL;
  double fix[2] = {48.137, 11.575}, endless[2] = {INFINITY, 0}, before[3], after[3], ahead[3];
  MotesOutcome outcome;
  if (count != 2) return 2;

  EXPECT(motes_create(NULL, NULL, NULL, 0, &tracker), INVALID_ARGUMENT, "null");
  EXPECT(motes_create("absent.toml", NULL, NULL, 0, &tracker), FILE_ERROR, "absent.toml");
  EXPECT(motes_create(arguments[1], NULL, &slip, 1, &tracker), FILE_ERROR, "`particles`");
  failures += motes_error_detail().kind != MOTES_ERROR_KIND_SCENARIO;
  failures += strcmp(motes_error_detail().subject, "filter.particels") != 0;
  EXPECT(motes_create(arguments[1], NULL, NULL, 0, &tracker), OK, "");
  EXPECT(motes_push(tracker, "gps", 0, fix, 2, NULL, &outcome), OK, "");
  failures += outcome != MOTES_OUTCOME_LOCATED;
  EXPECT(motes_estimate(tracker, before, 3, NULL, 0), OK, "");

  EXPECT(motes_push(NULL, "gps", 1, fix, 2, NULL, NULL), INVALID_ARGUMENT, "null");
  EXPECT(motes_push(tracker, "gsp", 1, fix, 2, NULL, NULL), INVALID_ARGUMENT, "`gps`");
  EXPECT(motes_push(tracker, "gps", 1, NULL, 2, NULL, NULL), INVALID_ARGUMENT, "null");
  EXPECT(motes_push(tracker, "gps", 1, fix, 1, NULL, NULL), INVALID_ARGUMENT, "columns");
  EXPECT(motes_push(tracker, "beacons", 1, fix, 1, NULL, NULL), INVALID_ARGUMENT, "landmark");
  EXPECT(motes_push(tracker, "motion", 1, endless, 2, NULL, NULL), INVALID_ARGUMENT, "finite");
  EXPECT(motes_estimate(tracker, after, 2, NULL, 0), INVALID_ARGUMENT, "3 numbers");
  EXPECT(motes_estimate(tracker, after, 3, NULL, 9), INVALID_ARGUMENT, "9 numbers");
  EXPECT(motes_particles(tracker, after, 3, ahead, 1), INVALID_ARGUMENT, "must hold");
  EXPECT(motes_component(tracker, 3, &name), INVALID_ARGUMENT, "no such");
  EXPECT(motes_landmarks(tracker, NULL), INVALID_ARGUMENT, "null");
  EXPECT(motes_health(tracker, NULL, NULL), INVALID_ARGUMENT, "null");
  EXPECT(motes_restore(tracker, arguments[1]), FILE_ERROR, "not a motes checkpoint");
  failures += motes_error_detail().kind != MOTES_ERROR_KIND_CHECKPOINT;
  EXPECT(motes_estimate_at(tracker, 1000000000, ahead, 3, NULL, 0), OK, "");
  double median = 0.5, outlook[3];
  EXPECT(motes_forecast(tracker, 1000000000, "z", &median, 1, outlook, 3), INVALID_ARGUMENT, "heading");
  EXPECT(motes_forecast(tracker, 1000000000, "x", &median, 1, outlook, 3), OK, "");
  failures += outlook[0] != ahead[0];

  EXPECT(motes_estimate(tracker, after, 3, NULL, 0), OK, "");
  failures += memcmp(before, after, sizeof before) != 0;
  motes_destroy(tracker);
  motes_destroy(NULL);
  return failures;
}
