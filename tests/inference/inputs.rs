//! A motion whose columns come from several sources.

use motes::{EquationModel, Generator, Tracker};

use crate::late::{Event, delayed, events, tracker};
use crate::support::*;

const TWO_INPUTS: &str = "initial.x: normal(0, 1) | sensors.gauge.equations: y ~ normal(x, 0.3)
    | motion.equations: x = normal(x + (row.a + 10 * row.b) * dt, sqrt(dt))";

fn push(tracker: &mut Tracker<EquationModel>, (time, source, value): Event) {
    match ["a", "b"].get(source) {
        Some(name) => assert_eq!(
            tracker.push_inputs(time, &[(name, value)]).unwrap().outcome,
            motes::filter::Outcome::Fused
        ),
        None => _ = tracker.push_reading(time, &gauge(&tracker.model().clone(), value)).unwrap(),
    }
}

#[test]
fn each_input_holds_until_its_own_next_value() {
    let mut tracker = tracker(&build(TWO_INPUTS), 6, 0.0);
    for (second, source, value) in [(0, 0, 1.0), (0, 1, 2.0), (1, 0, 3.0), (2, 1, 4.0), (3, 0, 0.0)]
    {
        push(&mut tracker, (second * SECOND, source, value));
    }
    assert_near(tracker.estimate().mean()[0], 21.0 + 23.0 + 43.0, 1e-9, "the distance");
    assert!(tracker.push_inputs(4 * SECOND, &[("c", 1.0)]).is_err());
}

#[test]
fn late_inputs_and_checkpoints_leave_no_trace() {
    let (model, mut generator) = (build(TWO_INPUTS), Generator::new(11));
    for variant in [0, 1, 6] {
        let events = events(&mut generator);
        let [mut ordered, mut shuffled] = [(); 2].map(|()| tracker(&model, variant, 3.0));
        events.iter().for_each(|&event| push(&mut ordered, event));
        for (index, event) in delayed(&events, "held", &mut generator).into_iter().enumerate() {
            if index % 13 == 0 {
                let saved = shuffled.checkpoint().unwrap();
                shuffled = tracker(&model, variant, 3.0);
                shuffled.restore(&saved).unwrap();
            }
            push(&mut shuffled, event);
        }
        assert!(bits(&mut ordered) == bits(&mut shuffled), "variant {variant}");
    }
}
